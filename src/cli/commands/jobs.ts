import type { Command } from "commander";
import { integer, type JobOptions, type JsonOption, withJobOptions, withJson } from "../options.ts";

const actions = () => import("./jobs-actions.ts");

export function addJobsCommands(program: Command): void {
  const jobs = program.command("jobs").description("list, read and steer jobs");
  const onJob = (name: string, description: string): Command =>
    jobs.command(name).description(description).argument("<id>", "the job's id");

  withJson(jobs.command("list").description("list jobs, newest first"))
    .option("--status <status>", "only jobs with this status")
    .option("--outcome <outcome>", "only jobs with this outcome")
    .option("--repo <repo>", "only jobs on this repository")
    .option("--limit <number>", "how many to list", integer(1, 500), 20)
    .option("--cursor <cursor>", "go on from an earlier page")
    .action(async (options) => (await actions()).list(options));

  withJson(onJob("show", "print a job's receipt")).action(async (id: string, options: JsonOption) =>
    (await actions()).show(id, options),
  );

  withJson(onJob("logs", "print all that happened in a job"))
    .option("-f, --follow", "go on until the job ends")
    .action(async (id: string, options) => (await actions()).logs(id, options));

  onJob("diff", "print a job's change as a patch").action(async (id: string) => (await actions()).diff(id));

  withJobOptions(onJob("retry", "go on with a job that has ended, and follow it"))
    .option("--no-dry-run", "publish the change of a dry run")
    .action(async (id: string, options: JobOptions) => (await actions()).retry(id, options));

  withJson(onJob("approve", "publish a change that waits for approval"))
    .option("--commit <id>", "only if it is still this commit")
    .action(async (id: string, options: JsonOption) => (await actions()).approve(id, options));

  withJson(onJob("verify", "run a job's gate again, with no model, and say whether its verdict holds")).action(
    async (id: string, options: JsonOption) => (await actions()).verify(id, options),
  );

  const endings = { cancel: "stop a job", reject: "refuse a change that waits for approval" };
  for (const decision of ["cancel", "reject"] as const) {
    withJson(onJob(decision, endings[decision])).action(async (id: string, options: JsonOption) =>
      (await actions()).end(id, decision, options),
    );
  }
}
