import type { z } from "zod";
import { EnvName, HttpUrl, text } from "./fields.ts";
import { strict } from "./parse.ts";
import { RepoPatterns } from "./repo-patterns.ts";

/** A source of private dependencies. The worker's proxy holds its credential, and sandboxes never do. */
export const RegistryConfig = strict({
  url: HttpUrl.optional().describe("The credential goes with downloads at and below this URL"),
  tokenEnv: EnvName.optional(),
  username: text(200).optional().describe("Sends the token as this user's password, instead of as a bearer token"),
  header: text(100)
    .regex(/^[\w-]+$/, "must be the name of an HTTP header")
    .toLowerCase()
    .optional()
    .describe("Sends the bare token in this header"),
  git: RepoPatterns.optional().describe("Instead of url: repositories on our forges that may be fetched"),
  repos: RepoPatterns.describe("The repositories whose jobs may use it"),
})
  .refine(({ url, git }) => !url !== !git, "needs either url or git")
  .refine(({ git, tokenEnv }) => !(git && tokenEnv), "takes no tokenEnv beside git, which uses the forge's credential")
  .refine(({ username, header }) => !(username && header), "takes username or header, not both")
  .refine(({ username, header, tokenEnv }) => tokenEnv || !(username || header), "needs tokenEnv");
export type RegistryConfig = z.infer<typeof RegistryConfig>;
