import type { Command } from "commander";
import { integer, type JobOptions, withJson } from "../options.ts";

export interface CheckOptions extends JobOptions {
  shell?: boolean;
  concurrency: number;
}

export function addCheckCommand(program: Command): void {
  withJson(program.command("check"))
    .description("run setup and the tests with no model, and say what is ready and what would fix the rest")
    .argument("<repos...>", 'repositories, or globs such as "acme/*" and "!acme/legacy"')
    .option("--shell", "open a shell in the sandbox that an agent would get")
    .option("--test <command>", "the command that must pass (default: detected)")
    .option("--setup <command>", "the command that installs the dependencies (default: detected)")
    .option("--base <branch>", "the branch to check (default: the remote's default branch)")
    .option("--file <job.yaml>", "a file of job fields to try, which flags override")
    .option("--concurrency <n>", "how many repositories to check at once", integer(1, 64), 2)
    .action(async (repos: string[], options: CheckOptions) => (await import("../check.ts")).check(repos, options));
}
