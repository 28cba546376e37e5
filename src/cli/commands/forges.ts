import type { Command } from "commander";
import { integer, withJson } from "../options.ts";

const actions = () => import("./forges-actions.ts");

export function addForgeCommands(program: Command): void {
  const listing = (name: string, description: string): Command =>
    withJson(program.command(name).description(description))
      .option("--repo <repo>", "only those of this repository")
      .option("--limit <number>", "how many to list", integer(1, 500), 20)
      .option("--cursor <cursor>", "go on from an earlier page");

  listing("deliveries", "list webhook deliveries, with what came of each")
    .argument("[id]", "only the delivery to which its sender gave this id")
    .option("--fate <fate>", "only pending, started, recorded, ignored or failed ones")
    .action(async (id: string | undefined, options) => (await actions()).deliveries({ ...options, id }));

  listing("pulls", "list our pull requests, with the merge rate and the cost of a merged one")
    .option("--automation <name>", "only those of this automation")
    .option("--state <state>", "only open, merged or closed ones")
    .option("--days <number>", "only those of this many last days", integer(1, 36_500))
    .action(async (options) => (await actions()).pulls(options));

  program
    .command("github-app")
    .description("create a GitHub App with the right permissions, guided in a browser")
    .option("--org <name>", "the organisation that will own it (default: your account)")
    .option("--name <name>", "its name, which must be free on GitHub")
    .option("--public-url <url>", "where GitHub reaches this server (default: the config's publicUrl)")
    .option("--github-url <url>", "for GitHub Enterprise", "https://github.com")
    .option("--port <port>", "the local port for the browser", integer(0, 65_535), 0)
    .action(async (options) => (await import("../github-app.ts")).createGitHubApp(options));
}
