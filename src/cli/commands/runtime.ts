import type { Command } from "commander";
import { integer, type JobOptions, withJobOptions, withJson } from "../options.ts";

const history = () => import("./history-actions.ts");

export interface ForkOptions extends JobOptions {
  at?: number;
  instruction?: string;
}

/** After `addJobsCommands`. */
export function addRuntimeCommands(program: Command): void {
  const jobs = program.commands.find((command) => command.name() === "jobs") as Command;
  const onJob = (name: string, description: string): Command =>
    jobs.command(name).description(description).argument("<id>", "the job's id");

  withJobOptions(onJob("fork", "go on from one of a job's steps, as a new job"))
    .option("--at <step>", 'the last step to keep, as "jobs logs" numbers them (default: all)', integer(0, 1e6))
    .option("--instruction <text>", "what to tell the agent there")
    .action(async (id: string, options: ForkOptions) => (await history()).fork(id, options));

  withJson(onJob("replay", "run a job's calls again with no model, and show where results differ")).action(
    async (id: string, options) => (await history()).replay(id, options),
  );

  onJob("export", "print a job's receipt and log as JSON Lines").action(async (id: string) =>
    (await history()).exportJob(id),
  );

  program
    .command("init")
    .description("write a short config for a repository")
    .argument("[folder]", "the repository", ".")
    .option("--operator", "write the operator's config instead")
    .option("--force", "replace a file that exists")
    .action(async (folder: string, options) => (await import("../init.ts")).init(folder, options));

  withJson(program.command("doctor"))
    .description("check the configuration, storage, sandbox, forges and model, and say what to set")
    .argument("[repo]", "also check that this repository can be published to")
    .option("--model <provider/model>", "the model to try (default: the configured one)")
    .option("--storage", "check DATABASE_URL and REDIS_URL, instead of the server that commands use")
    .action(async (repo: string | undefined, options) => (await import("../doctor/doctor.ts")).doctor(repo, options));

  program
    .command("acp")
    .description("let an editor hand over tasks and watch them, over the Agent Client Protocol")
    .option("--model <provider/model>", "the model to use")
    .option("--file <job.yaml>", "a file of job fields for every task")
    .option("--dry-run", "verify the changes, and push nothing")
    .action(async (options: JobOptions) => (await import("../acp.ts")).serveAcp(options));
}
