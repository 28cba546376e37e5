import { ApiError, type Client } from "../client/client.ts";
import { withClient } from "./connect.ts";
import { EXIT, exitCodeOf } from "./exit.ts";
import type { JsonOption } from "./options.ts";
import { print } from "./output/print.ts";
import { showProgress } from "./output/progress.ts";
import { formatReceipt } from "./output/receipt.ts";

const INTERRUPTS = ["SIGINT", "SIGTERM"] as const;

/** Starts a job, shows its progress, prints its receipt and sets the exit code. Ctrl-C cancels the job. */
export async function followJob(
  options: JsonOption,
  start: (client: Client) => Promise<{ id: string; afterSeq?: number }>,
  beforeServiceStarts?: () => Promise<void>,
): Promise<void> {
  let isInterrupted = false;
  let cancel = (): void => {};
  const onInterrupt = (): void => {
    if (isInterrupted) process.exit(EXIT.failed);
    isInterrupted = true;
    cancel();
  };
  for (const signal of INTERRUPTS) process.on(signal, onInterrupt);

  await withClient(async (client) => {
    process.exitCode = EXIT.failed;
    if (isInterrupted) return;
    const { id, afterSeq } = await start(client);
    const progress = showProgress(id, options.json ? process.stderr : process.stdout);
    cancel = () => {
      progress.say("Cancelling. Press Ctrl-C again to leave at once.");
      client
        .decide(id, "cancel")
        .catch((error) => progress.say(error instanceof ApiError ? error.message : String(error)));
    };
    if (isInterrupted) cancel();
    try {
      for await (const event of client.follow(id)) progress.add(event, event.seq <= (afterSeq ?? 0));
    } finally {
      cancel = () => {};
      progress.stop();
    }
    const receipt = await client.job(id);
    print(options, receipt, (stream) => `\n${formatReceipt(receipt, stream)}`);
    process.exitCode = exitCodeOf(receipt.status);
  }, beforeServiceStarts);
}
