import type { Client, JobEvent, JobFilter, Receipt } from "../../client/client.ts";
import { printable } from "../../domain/text.ts";
import { withClient } from "../connect.ts";
import type { JobOptions, JsonOption } from "../options.ts";
import { formatJobs } from "../output/jobs-table.ts";
import { print } from "../output/print.ts";

export async function list({ json, ...filter }: Partial<JobFilter> & JsonOption): Promise<void> {
  const repo = filter.repo && (await import("../job-request.ts")).absoluteRepo(filter.repo, ".");
  const page = await withClient((client) => client.jobs({ ...filter, repo }));
  print({ json }, page, (stream) => formatJobs(page, stream));
}

export async function show(id: string, options: JsonOption): Promise<void> {
  const receipt = await withClient((client) => client.job(id));
  await printReceipt(receipt, options);
}

export function logs(id: string, { json, follow }: JsonOption & { follow?: boolean }): Promise<void> {
  return withClient(async (client) => {
    const { describeEvent } = await import("../output/events.ts");
    const items: JobEvent[] = [];
    let step = 0;
    for await (const event of follow ? client.follow(id) : client.events(id)) {
      const described = json ? undefined : describeEvent(event);
      if (json) items.push(event);
      if (!described) continue;
      if (event.type === "model.reply") described.line = `[step ${++step}] ${described.line}`;
      const detail = described.detail?.trimEnd().replace(/^/gm, "          ");
      process.stdout.write(
        printable(`${event.time.slice(11, 19)}  ${described.line}\n${described.detail ? `${detail}\n` : ""}`),
      );
    }
    if (json) print({ json }, { items, nextCursor: null }, () => "");
  });
}

export async function diff(id: string): Promise<void> {
  const patch = await withClient((client) => client.patch(id));
  // A pipe gets the exact bytes, for git apply.
  process.stdout.write(process.stdout.isTTY ? printable(new TextDecoder().decode(patch)) : patch);
}

export async function retry(id: string, options: JobOptions): Promise<void> {
  const changes = await (await import("../job-request.ts")).retryRequestOf(options);
  return resume(id, options, (client) => client.retry(id, changes));
}

export function approve(id: string, options: JsonOption & { commit?: string }): Promise<void> {
  return resume(id, options, (client) => client.decide(id, "approve", options.commit));
}

export async function verify(id: string, options: JsonOption): Promise<void> {
  return (await import("../follow-job.ts")).followJob(options, (client) => client.verify(id));
}

export async function end(id: string, decision: "cancel" | "reject", options: JsonOption): Promise<void> {
  const receipt = await withClient(async (client) => {
    await client.decide(id, decision);
    for await (const _event of client.follow(id));
    return client.job(id);
  });
  await printReceipt(receipt, options);
}

async function resume(id: string, options: JsonOption, act: (client: Client) => Promise<unknown>): Promise<void> {
  const { followJob } = await import("../follow-job.ts");
  return followJob(options, async (client) => {
    let afterSeq = 0;
    for await (const event of client.events(id)) afterSeq = event.seq;
    await act(client);
    return { id, afterSeq };
  });
}

/** Its wording needs the schemas, which a list is quicker without. */
async function printReceipt(receipt: Receipt, options: JsonOption): Promise<void> {
  const { formatReceipt } = await import("../output/receipt.ts");
  print(options, receipt, (stream) => formatReceipt(receipt, stream));
}
