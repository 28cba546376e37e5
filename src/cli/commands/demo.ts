import type { Command } from "commander";

const DEMO = new URL("../../../examples/demo/demo.mjs", import.meta.url);

export function addDemoCommand(program: Command): void {
  program
    .command("demo")
    .description('watch a false "Done" refused and a real fix published, with a scripted model and no key')
    .action(async () => void (await import(DEMO.href)));
}
