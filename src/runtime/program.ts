import { oneLine, shellQuote } from "../domain/text.ts";
import type { Program } from "../domain/toolset.ts";
import type { RunExit } from "../sandbox/guest/protocol.ts";
import { describeExit, type Process, type Sandbox } from "../sandbox/sandbox.ts";

export function argumentsOf({ args = [] }: Program): string[] {
  return args.map(String);
}

export function environmentOf({ env = {} }: Program): Record<string, string> {
  return Object.fromEntries(Object.entries(env).map(([name, value]) => [name, String(value)]));
}

/** Starts a program that speaks over stdio. Its arguments reach it as they are, with no shell to expand them. */
export function startProgram(sandbox: Sandbox, program: Program, env: Record<string, string> = {}): Promise<Process> {
  const words = [program.command, ...argumentsOf(program)].map(shellQuote);
  return sandbox.spawn(`exec ${words.join(" ")}`, { env: { ...env, ...environmentOf(program) } });
}

export function describeEnd(exit: RunExit): string {
  const said = oneLine(exit.stderr.slice(-300), 300);
  return `it ended, ${describeExit(exit)}${said && ` ("${said}")`}`;
}
