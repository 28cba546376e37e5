import type { Command } from "commander";
import { packageFile } from "../../domain/package-files.ts";

const DEMO = packageFile("examples/demo/demo.mjs");

export function addDemoCommand(program: Command): void {
  program
    .command("demo")
    .description('watch a false "Done" refused and a real fix published, with a scripted model and no key')
    .action(async () => void (await import(DEMO.href)));
}
