import type { Command } from "commander";
import { type JobOptions, withJobOptions } from "../options.ts";

export function addRunCommand(program: Command): void {
  withJobOptions(program.command("run"))
    .description("run one job, and follow it to its end")
    .argument("[repo]", "owner/name on the default forge, a git URL, or a local path")
    .argument("[task]", "what the agent is to do")
    .option("--base <branch>", "the branch to start from (default: the remote's default branch)")
    .option("--key <key>", "runs with one key share one job")
    .action(run);
}

async function run(
  repo: string | undefined,
  task: string | undefined,
  options: JobOptions & { key?: string },
): Promise<void> {
  const [{ jobRequestOf, preflight }, { followJob }] = await Promise.all([
    import("../job-request.ts"),
    import("../follow-job.ts"),
  ]);
  const request = await jobRequestOf(repo, task, options);
  await followJob(
    options,
    async (client) => ({ id: (await client.submit(request, options.key)).id }),
    () => preflight(request),
  );
}
