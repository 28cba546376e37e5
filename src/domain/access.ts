import { z } from "zod";
import { Name, text } from "./fields.ts";
import { strict } from "./parse.ts";
import { RepoPatterns } from "./repo-patterns.ts";

/** Each role may do all that those before it may. */
export const Role = z.enum(["read", "submit", "approve", "admin"]);
export type Role = z.infer<typeof Role>;

export function hasRole(held: Role, needed: Role): boolean {
  return Role.options.indexOf(held) >= Role.options.indexOf(needed);
}

/** Whoever a request comes from. */
export const Principal = z.object({
  name: z.string(),
  role: Role,
  repos: z.array(z.string()).nullable().describe("null for every repository"),
});
export type Principal = z.infer<typeof Principal>;

/** The holder of PULLWRIGHT_TOKEN, or of the token in the home folder. */
export const ROOT: Principal = { name: "admin", role: "admin", repos: null };

export const TokenRequest = strict({
  name: Name.refine((name) => !/^(admin|schedule)$/i.test(name), "is one that the server uses; choose another"),
  role: Role,
  repos: RepoPatterns.optional().describe("By default, every repository"),
  expiresInDays: z.number().positive().max(3650).optional().describe("By default it lasts until it is revoked"),
});
export type TokenRequest = z.infer<typeof TokenRequest>;

export const Token = Principal.extend({
  createdBy: z.string(),
  createdAt: z.iso.datetime(),
  expiresAt: z.iso.datetime().nullable(),
  lastUsedAt: z.iso.datetime().nullable(),
  revokedAt: z.iso.datetime().nullable(),
});
export type Token = z.infer<typeof Token>;

export const NewToken = Token.extend({ token: z.string().describe("Shown only this once") });
export type NewToken = z.infer<typeof NewToken>;

export const AuditEntry = z.object({
  id: z.string(),
  time: z.iso.datetime(),
  actor: z.string().nullable().describe("null for a sign-in that failed"),
  action: z.string().describe("The method and route"),
  target: z.string().nullable(),
  status: z.int().describe("Of the answer"),
  address: z.string(),
});
export type AuditEntry = z.infer<typeof AuditEntry>;

export const ServerConfig = strict({
  tls: strict({ certFile: text(1000), keyFile: text(1000) })
    .optional()
    .describe("PEM files, for serving HTTPS with no proxy"),
  trustedProxies: z
    .array(z.union([z.ipv4(), z.ipv6(), z.cidrv4(), z.cidrv6()], "must be an address or a range, such as 10.0.0.0/8"))
    .default([])
    .describe("Those whose X-Forwarded-For is believed"),
  sessionDays: z.number().positive().max(365).default(14).describe("How long a sign-in lasts"),
});
export type ServerConfig = z.infer<typeof ServerConfig>;
