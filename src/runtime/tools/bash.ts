import { z } from "zod";
import { describeExit } from "../../sandbox/sandbox.ts";
import { withFailures } from "./long-output.ts";
import { defineTool } from "./tool.ts";

const DEFAULT_SECONDS = 300;
const MAX_SECONDS = 3600;
const KEEP_BYTES = 10_000;

export const bash = defineTool(
  "bash",
  `Run a command in a new shell. timeout is in seconds, default ${DEFAULT_SECONDS}.`,
  { command: z.string(), timeout: z.number().optional() },
  async ({ command, timeout }, { sandbox, signal }) => {
    const seconds = timeout && timeout > 0 ? Math.min(timeout, MAX_SECONDS) : DEFAULT_SECONDS;
    const result = await sandbox.exec(command, { timeoutMs: seconds * 1000, keepBytes: KEEP_BYTES, signal });
    const output = (await withFailures(result.output, { sandbox, signal })).trimEnd();
    if (result.exitCode === 0) return output || "(no output)";
    const ending = result.timedOut ? `timed out after ${seconds} s` : describeExit(result);
    return { text: `${output}\n[${ending}]`.trimStart(), failed: true };
  },
);
