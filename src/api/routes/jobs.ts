import { z } from "zod";
import { NotFoundError } from "../../domain/errors.ts";
import { text } from "../../domain/fields.ts";
import { JobRequest, RetryRequest } from "../../domain/job.ts";
import { strict } from "../../domain/parse.ts";
import { Receipt } from "../../domain/receipt.ts";
import { approve, cancel, reject, retry } from "../../queue/actions.ts";
import { submit } from "../../queue/queue.ts";
import { loadCommit } from "../../store/commits.ts";
import { getJob, receiptOf } from "../../store/jobs.ts";
import type { Api, ApiServices } from "../context.ts";
import { PROBLEMS } from "../problems.ts";
import { JobParams } from "./schemas.ts";

const ONE_RECEIPT = { params: JobParams, response: { 200: Receipt, ...PROBLEMS } };

const Approval = strict({
  commit: z
    .string()
    .regex(/^[\da-f]{7,64}$/, "must be a commit's id")
    .optional()
    .describe("409 if the job holds another"),
});

const DECISIONS = {
  cancel: { act: cancel, summary: "Cancel a job. A running one ends once its sandboxes are gone" },
  reject: { act: reject, summary: "End a job that waits for approval, with nothing pushed" },
};

export function jobRoutes(api: Api, { queue }: ApiServices): void {
  const { db } = queue;

  api.post(
    "/v1/jobs",
    {
      schema: {
        summary: "Submit a job. A repeated Idempotency-Key gives 200 and the first job, or 409 if the body differs",
        headers: z.looseObject({ "idempotency-key": text(255).optional() }),
        body: JobRequest,
        response: { 200: Receipt, 202: Receipt, ...PROBLEMS },
      },
    },
    async ({ body, headers, caller }, reply) => {
      const trigger = { kind: "api", by: caller } as const;
      const { job, created } = await submit(queue, { request: body, trigger, key: headers["idempotency-key"] });
      return reply
        .code(created ? 202 : 200)
        .header("location", `/v1/jobs/${job.id}`)
        .send(receiptOf(job));
    },
  );

  api.get("/v1/jobs/:id", { schema: { summary: "A job's receipt", ...ONE_RECEIPT } }, async ({ params }) =>
    receiptOf(await getJob(db, params.id)),
  );

  api.get(
    "/v1/jobs/:id/patch",
    { schema: { summary: "A job's change as a patch for git apply, also if the job failed", params: JobParams } },
    async ({ params }, reply) => {
      const { change } = (await getJob(db, params.id)).progress;
      if (!change) throw new NotFoundError(`Job ${params.id} has no change.`);
      const { patch } = await loadCommit(db, params.id, change.commit);
      return reply.type("text/x-diff").header("x-content-type-options", "nosniff").send(patch);
    },
  );

  api.post(
    "/v1/jobs/:id/retry",
    {
      schema: {
        summary: "Go on with a job that has ended, with any fields changed",
        body: RetryRequest.optional(),
        ...ONE_RECEIPT,
      },
    },
    async ({ params, body, caller }) => receiptOf(await retry(queue, params.id, caller, body)),
  );

  api.post(
    "/v1/jobs/:id/approve",
    {
      schema: {
        summary: "Publish the commit of a job that waits for approval",
        body: Approval.optional(),
        ...ONE_RECEIPT,
      },
    },
    async ({ params, body, caller }) => receiptOf(await approve(queue, params.id, caller, body?.commit)),
  );

  for (const [name, { act, summary }] of Object.entries(DECISIONS)) {
    api.post(`/v1/jobs/:id/${name}`, { schema: { summary, ...ONE_RECEIPT } }, async ({ params, caller }) =>
      receiptOf(await act(queue, params.id, caller)),
    );
  }
}
