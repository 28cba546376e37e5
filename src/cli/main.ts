#!/usr/bin/env node
import { Command, CommanderError } from "commander";
import { addAutomationsCommands } from "./commands/automations.ts";
import { addCheckCommand } from "./commands/check.ts";
import { addDemoCommand } from "./commands/demo.ts";
import { addForgeCommands } from "./commands/forges.ts";
import { addJobsCommands } from "./commands/jobs.ts";
import { addRunCommand } from "./commands/run.ts";
import { addRuntimeCommands } from "./commands/runtime.ts";
import { addServeCommand } from "./commands/serve.ts";
import { addStoreCommands } from "./commands/store.ts";
import { addTokensCommands } from "./commands/tokens.ts";
import { EXIT, reportError } from "./exit.ts";
import { VERSION } from "./version.ts";

// Command files import at their top only what describing the command needs, which keeps `--help` quick.
const program = new Command("pullwright")
  .description("Runs coding agents on repositories, and opens a pull request only for work that it has verified.")
  .version(VERSION)
  .showHelpAfterError('Add "--help" for the usage.')
  .exitOverride();
addRunCommand(program);
addCheckCommand(program);
addServeCommand(program);
addStoreCommands(program);
addJobsCommands(program);
addRuntimeCommands(program);
addAutomationsCommands(program);
addForgeCommands(program);
addTokensCommands(program);
addDemoCommand(program);

// A reader such as `head` has gone. That is no reason to abandon a running job.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

try {
  await program.parseAsync();
} catch (error) {
  process.exitCode = error instanceof CommanderError ? error.exitCode && EXIT.usage : await reportError(error);
}
