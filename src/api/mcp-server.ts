// All of the MCP server that knows the SDK.
import { setTimeout as sleep } from "node:timers/promises";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { WebStandardStreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/webStandardStreamableHttp.js";
import type { CallToolResult } from "@modelcontextprotocol/sdk/types.js";
import type { FastifyRequest, InjectOptions } from "fastify";
import { z } from "zod";
import type { JobEvent } from "../domain/events.ts";
import { isActive, Status } from "../domain/outcome.ts";
import type { Page, Receipt } from "../domain/receipt.ts";
import { clipMiddle } from "../domain/text.ts";
import type { Api } from "./context.ts";

/** Under the minute after which clients give up on a call. */
const MAX_WAIT_SECONDS = 50;
const POLL_MS = 500;
const MAX_FIELD_CHARS = 600;
const MAX_PATCH_CHARS = 100_000;
const READS = { readOnlyHint: true };

/** Gives the body of the API's answer, or throws its problem. */
type Send = (options: InjectOptions & { url: string }) => Promise<string>;

/** Every tool is a request to the API's own routes with the caller's token, so the same rules hold for both. */
export async function answerMcp(
  api: Api,
  request: FastifyRequest,
  version: string,
  gone: AbortSignal,
): Promise<Response> {
  const { authorization = "", accept = "", "mcp-protocol-version": protocol } = request.headers;
  const send: Send = async (options) => {
    const answer = await api.inject({ ...options, headers: { ...options.headers, authorization } });
    if (answer.statusCode >= 400) throw new Error(answer.json().detail);
    return answer.body;
  };
  const server = new McpServer({ name: "pullwright", version });
  addTools(server, send, gone);
  const transport = new WebStandardStreamableHTTPServerTransport({ enableJsonResponse: true });
  await server.connect(transport);
  const headers = {
    accept,
    "content-type": "application/json",
    ...(protocol && { "mcp-protocol-version": `${protocol}` }),
  };
  const forwarded = new Request("http://localhost/mcp", { method: "POST", headers });
  return transport.handleRequest(forwarded, { parsedBody: request.body ?? null }).finally(() => server.close());
}

function addTools(server: McpServer, send: Send, gone: AbortSignal): void {
  const id = z.string().regex(/^\w+$/).describe("The job's id");

  server.registerTool(
    "submit_job",
    {
      description:
        "Have an agent do a task on a repository. The work is tested independently, and only then pushed for review. Gives the job's receipt at once; follow it with get_job.",
      inputSchema: {
        repo: z.string().describe("owner/name, a git URL, or a path on the server"),
        task: z.string(),
        key: z.string().optional().describe("Submissions with one key make one job"),
        fields: z.looseObject({}).optional().describe("Other job fields, such as base, test, model, limits or dryRun"),
      },
    },
    async ({ key, fields, ...job }) => {
      const headers = key === undefined ? {} : { "idempotency-key": key.replace(/[^ -~]+/g, encodeURIComponent) };
      return textOf(await send({ method: "POST", url: "/v1/jobs", headers, payload: { ...fields, ...job } }));
    },
  );

  server.registerTool(
    "get_job",
    {
      description: "A job's receipt. gate was measured; agent.summary is only the agent's claim.",
      inputSchema: { id, waitSeconds: z.number().min(0).max(MAX_WAIT_SECONDS).optional().describe("Wait for its end") },
      annotations: READS,
    },
    async ({ id, waitSeconds = 0 }) => {
      for (const deadline = Date.now() + waitSeconds * 1000; ; await sleep(POLL_MS, undefined, { signal: gone })) {
        const receipt = await send({ url: `/v1/jobs/${id}` });
        if (!isActive(JSON.parse(receipt).status) || Date.now() >= deadline) return textOf(receipt);
      }
    },
  );

  server.registerTool(
    "get_job_events",
    {
      description: "A page of a job's log, with long texts shortened.",
      inputSchema: { id, after: z.int().min(0).optional().describe("The last seq that you have") },
      annotations: READS,
    },
    async ({ id, after = 0 }) => {
      const page: Page<JobEvent> = JSON.parse(await send({ url: `/v1/jobs/${id}/events?cursor=${after}&limit=50` }));
      return textOf(JSON.stringify(page, shortened));
    },
  );

  server.registerTool(
    "get_job_patch",
    { description: "A job's change, also if the job failed.", inputSchema: { id }, annotations: READS },
    async ({ id }) => textOf(clipMiddle(await send({ url: `/v1/jobs/${id}/patch` }), MAX_PATCH_CHARS)),
  );

  server.registerTool(
    "list_jobs",
    {
      description: "The 20 newest jobs.",
      inputSchema: { repo: z.string().optional(), status: Status.optional() },
      annotations: READS,
    },
    async (filter) => {
      const page: Page<Receipt> = JSON.parse(
        await send({ url: "/v1/jobs", query: { ...(filter as object), limit: "20" } }),
      );
      const items = page.items.map(({ id, status, outcome, repo, task }) => ({ id, status, outcome, repo, task }));
      return textOf(JSON.stringify(items, shortened));
    },
  );

  server.registerTool("cancel_job", { description: "Stop a job.", inputSchema: { id } }, async ({ id }) =>
    textOf(await send({ method: "POST", url: `/v1/jobs/${id}/cancel` })),
  );
}

function shortened(key: string, value: unknown): unknown {
  if (["native", "images", "tools"].includes(key)) return undefined;
  return typeof value === "string" ? clipMiddle(value, MAX_FIELD_CHARS) : value;
}

function textOf(text: string): CallToolResult {
  return { content: [{ type: "text", text }] };
}
