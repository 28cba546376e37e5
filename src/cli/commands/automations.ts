import type { Command } from "commander";
import { integer, withJson } from "../options.ts";

const actions = () => import("./automations-actions.ts");

export function addAutomationsCommands(program: Command): void {
  const automations = program.command("automations").description("list, run and steer automations");
  const onOne = (name: string, description: string): Command =>
    withJson(automations.command(name).description(description).argument("<name>", "the automation's name")).option(
      "--repo <repo>",
      "only this repository",
    );
  const starting = (name: string, description: string): Command =>
    onOne(name, description).option("--detach", "leave the jobs to the server, and do not wait for them");

  withJson(automations.command("list").description("list automations and their next runs")).action(async (options) =>
    (await actions()).list(options),
  );

  onOne("status", "show an automation's next runs, and how it stands with each repository").action(
    async (name: string, options) => (await actions()).status(name, options),
  );

  onOne("history", "list an automation's jobs, with the due times that did not run")
    .option("--limit <number>", "how many to list", integer(1, 500), 20)
    .option("--cursor <cursor>", "go on from an earlier page")
    .action(async (name: string, options) => (await actions()).history(name, options));

  starting("run", "run an automation now, and wait for its jobs")
    .option("--first <number>", "only the first few repositories, as a trial", integer(1, 1_000_000))
    .option("--issue <number>", "work on this issue", integer(1, 2 ** 31 - 1))
    .option("--dry-run", "verify the changes, and push nothing")
    .option("--key <key>", "runs with one key share their jobs")
    .action(async (name: string, options) => (await actions()).run(name, options));

  const switches = { pause: "start no more jobs", resume: "lift a pause, also one that failures caused" };
  for (const change of ["pause", "resume"] as const) {
    onOne(change, switches[change]).action(async (name: string, options) =>
      (await actions()).turn(name, change, options),
    );
  }

  starting("approve", "publish all of an automation's changes that wait for approval").action(
    async (name: string, options) => (await actions()).approve(name, options),
  );

  starting("retry", "go on with each repository's latest job, if it failed or ran out of budget")
    .option("--model <provider/model>", "the model to use")
    .option("--file <job.yaml>", "a file of job fields to change")
    .option("--publish", "also publish the changes of a dry run")
    .action(async (name: string, options) => (await actions()).retry(name, options));
}
