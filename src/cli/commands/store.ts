import type { Command } from "commander";

const actions = () => import("./store-actions.ts");

export function addStoreCommands(program: Command): void {
  const store = program.command("store").description("back up and restore jobs, logs and all other state");
  store
    .command("backup")
    .description("write the store to a file, also while a server runs")
    .argument("<file>", "the file to write")
    .action(async (file: string) => (await actions()).backup(file));
  store
    .command("restore")
    .description("fill an empty store from a backup")
    .argument("<file>", "a backup")
    .option("--to <url>", "a Postgres database, instead of the home folder's own")
    .action(async (file: string, options: { to?: string }) => (await actions()).restore(file, options));
}
