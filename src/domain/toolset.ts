import { z } from "zod";
import { Command, EnvName, HttpUrl, Name, text } from "./fields.ts";
import { strict } from "./parse.ts";
import { MAX_COMMAND_CHARS } from "./size-limits.ts";

const Word = z.union([z.string().max(MAX_COMMAND_CHARS), z.number(), z.boolean()]);

const PROGRAM = { command: Command, args: z.array(Word).max(200), env: z.record(EnvName, Word) };

export type Program = { command: string } & Partial<Omit<z.infer<z.ZodObject<typeof PROGRAM>>, "command">>;

const MCP_SERVER = {
  ...PROGRAM,
  url: HttpUrl,
  tools: z.array(text(200)).describe("Only these of its tools; * matches any characters"),
  timeoutSeconds: z.number().positive().max(3600).describe("For each call"),
};

/** `true`, or no `command` and no `url`, means the operator's server of that name. `false` switches one off. */
export const McpServer = z.union([
  z.boolean(),
  strict(MCP_SERVER)
    .partial()
    .refine((server) => !(server.command && server.url), 'takes either "command" or "url"')
    .refine((server) => server.command || !(server.args || server.env), '"args" and "env" need a "command"'),
]);

/** It runs on the worker or is reached from there, so it alone may have a credential. */
export const TrustedMcpServer = strict({
  ...MCP_SERVER,
  tokenEnv: EnvName.describe("Holds the bearer token for a url"),
  secrets: z.array(EnvName).describe("Variables of the worker's that a command is given"),
  repos: z.array(text(1000)).describe("Only jobs on these repositories may use it"),
})
  .partial()
  .refine((server) => !server.command !== !server.url, 'needs either "command" or "url"')
  .refine((server) => server.url || !server.tokenEnv, '"tokenEnv" needs a "url"; a command takes "secrets"')
  .refine((server) => server.command || !server.secrets, '"secrets" needs a "command"; a url takes "tokenEnv"');
export type TrustedMcpServer = z.infer<typeof TrustedMcpServer>;

export const ActionKind = z.enum(["read", "search", "think", "edit", "delete", "move", "execute", "fetch", "other"]);
export type ActionKind = z.infer<typeof ActionKind>;

export const AcpSettings = strict({
  ...strict(PROGRAM).partial({ args: true, env: true }).shape,
  allow: z.array(ActionKind).optional().describe("The kinds of action that are permitted when the agent asks"),
  idleMinutes: z.number().positive().max(1440).optional().describe("How long the agent may show no sign of life"),
});
export type AcpSettings = z.infer<typeof AcpSettings>;

export const Preset = strict({
  tools: z.array(Name).min(1),
  instructions: text(MAX_COMMAND_CHARS).optional().describe("Added to the system prompt"),
});
export type Preset = z.infer<typeof Preset>;

/** The operator's part of what agents can do. */
export const TOOLSET_CONFIG = {
  presets: z.record(Name, Preset).default({}),
  mcpServers: z.record(Name, TrustedMcpServer).default({}),
  skills: z.array(text(1000)).default([]).describe("Folders of skills, relative to this file"),
  plugins: z.array(text(1000)).default([]).describe("Modules, relative to this file"),
};

export const TOOLSET_EVENTS = {
  /** A call that a script made. The model saw only what the script printed. */
  "script.call": z.object({ name: z.string(), arguments: z.string(), text: z.string(), failed: z.boolean() }),
  /** An event of a subagent's own log. */
  "subagent.event": z.object({ child: z.string(), event: z.object({ type: z.string(), data: z.unknown() }) }),
  "acp.started": z.object({ agent: z.string() }),
  "acp.update": z.object({ kind: z.enum(["message", "thought", "plan"]), text: z.string() }),
  "acp.permission": z.object({ title: z.string(), kind: z.string(), allowed: z.boolean() }),
  /** A request to the model. It has the last one's first `kept` messages, and its `fields` unless new ones are given. */
  "acp.request": z.object({
    fields: z.record(z.string(), z.unknown()).optional(),
    kept: z.int(),
    added: z.array(z.unknown()),
  }),
};
