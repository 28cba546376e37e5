import { pipeline } from "node:stream/promises";
import type { Receipt } from "../../domain/receipt.ts";
import type { Comparison } from "../../domain/replay.ts";
import { printable } from "../../domain/text.ts";
import { withClient } from "../connect.ts";
import { EXIT } from "../exit.ts";
import { followJob } from "../follow-job.ts";
import { retryRequestOf } from "../job-request.ts";
import type { JsonOption } from "../options.ts";
import { print } from "../output/print.ts";
import type { ForkOptions } from "./runtime.ts";

const SHOWN_LINES = 6;

export async function fork(id: string, options: ForkOptions): Promise<void> {
  const body = { ...(await retryRequestOf(options)), at: options.at, instruction: options.instruction };
  return followJob(options, async (client) => {
    const job = await client.json<Receipt>("POST", `/v1/jobs/${encodeURIComponent(id)}/fork`, { body });
    let afterSeq = 0;
    for await (const { type, seq } of client.events(job.id)) if (type === "job.forked") afterSeq = seq - 1;
    return { id: job.id, afterSeq };
  });
}

/** Exits 1 if a result differs. */
export function replay(id: string, options: JsonOption): Promise<void> {
  return withClient(async (client) => {
    const job = await client.json<Receipt>("POST", `/v1/jobs/${encodeURIComponent(id)}/replay`);
    // A second attempt starts over.
    const compared = new Map<number, Comparison>();
    for await (const { type, data } of client.follow(job.id))
      if (type === "replay.compared") compared.set(data.seq, data);
    const { status, reason } = await client.job(job.id);
    const items = [...compared.values()];
    const notable = items.filter(({ verdict }) => verdict !== "same");
    print(options, { id: job.id, status, reason, items }, () =>
      printable([...notable.map(describe), reason].join("\n\n")),
    );
    const differs = items.some(({ verdict }) => verdict === "different");
    process.exitCode = status === "succeeded" && !differs ? EXIT.ok : EXIT.failed;
  });
}

/** The lines between those that both results start and end with. */
function describe({ step, call, verdict, was = "", now = "" }: Comparison): string {
  const [before, after] = [was.split("\n"), now.split("\n")];
  while (before.length > 0 && before[0] === after[0]) for (const lines of [before, after]) lines.shift();
  while (before.length > 0 && before.at(-1) === after.at(-1)) for (const lines of [before, after]) lines.pop();
  const shown = (sign: string, lines: string[]): string[] => [
    ...lines.slice(0, SHOWN_LINES).map((line) => `  ${sign} ${line}`),
    ...(lines.length > SHOWN_LINES ? [`  ${sign} (${lines.length - SHOWN_LINES} more)`] : []),
  ];
  return [`Step ${step}, ${verdict}: ${call}`, ...shown("-", before), ...shown("+", after)].join("\n");
}

export function exportJob(id: string): Promise<void> {
  return withClient(async (client) => {
    const receipt = await client.job(id);
    async function* lines(): AsyncGenerator<string> {
      yield `${JSON.stringify({ type: "receipt", data: receipt })}\n`;
      for await (const event of client.events(id)) yield `${JSON.stringify(event)}\n`;
    }
    await pipeline(lines, process.stdout, { end: false }).catch((error) => {
      if (error.code !== "EPIPE") throw error;
    });
  });
}
