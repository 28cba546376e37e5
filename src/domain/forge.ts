import { z } from "zod";
import { EnvName, HttpUrl, Name, text } from "./fields.ts";
import { strict } from "./parse.ts";

const HOSTED = { github: "https://github.com", gitlab: "https://gitlab.com", gitea: "" };

export const ForgeConfig = strict({
  kind: z
    .enum(["github", "gitea", "gitlab"], "must be github, gitlab or gitea, which also serves Forgejo")
    .default("github"),
  plugin: Name.optional().describe("A forge that a plugin adds. `kind` then says only how its webhooks are worded"),
  url: HttpUrl.optional(),
  apiUrl: HttpUrl.optional(),
  tokenEnv: EnvName.optional(),
  app: strict({ id: z.union([z.int(), text(100)]), privateKeyEnv: EnvName }).optional(),
  webhookSecretEnv: EnvName.optional(),
})
  .refine((forge) => !(forge.tokenEnv && forge.app), "give tokenEnv or app, not both")
  .refine((forge) => forge.kind === "github" || !forge.app, { path: ["app"], error: "is for GitHub; use tokenEnv" })
  .refine((forge) => forge.url ?? HOSTED[forge.kind], { path: ["url"], error: "is required for Gitea and Forgejo" })
  .refine((forge) => forge.url ?? !forge.plugin, { path: ["url"], error: "is required for a plugin's forge" })
  .transform((forge) => ({ ...forge, url: forge.url ?? HOSTED[forge.kind] }));
export type ForgeConfig = z.infer<typeof ForgeConfig>;

export const Author = strict({
  name: text(100).regex(/^[^<>\n]+$/, "must be one line with no angle brackets"),
  email: text(200).regex(/^[^<>\s]+@[^<>\s]+$/, "must be an email address"),
  signingKeyFile: text(1000).optional().describe("A private SSH key on the workers, with which commits are signed"),
});
export type Author = z.infer<typeof Author>;

export const PullRequestSettings = strict({
  labels: z.array(text(100)).max(20),
  reviewers: z
    .array(text(100).overwrite((name) => name.replace(/^@/, "")))
    .max(15)
    .describe("Users, or org/team"),
  draft: z.boolean(),
  maxOpen: z.int().min(1).describe("How many of ours may be open on the repository"),
  maxFollowUps: z.int().min(0).describe("How many follow-ups one pull request gets"),
});
export type PullRequestSettings = z.infer<typeof PullRequestSettings>;

export const PULL_REQUEST_DEFAULTS: PullRequestSettings = {
  labels: [],
  reviewers: [],
  draft: false,
  maxOpen: 10,
  maxFollowUps: 5,
};

export const PullRequest = z.object({ number: z.int(), url: z.string(), state: z.enum(["open", "closed", "merged"]) });
export type PullRequest = z.infer<typeof PullRequest>;

export const PUBLISH_EVENTS = {
  /** From here on cancel is refused, and any worker can only repeat this same publication. */
  "publish.started": z.object({ branch: z.string(), commit: z.string(), expectedHead: z.string().nullable() }),
  "publish.finished": z.object({ pullRequest: PullRequest.nullable() }),
  /** Where the pull request's branch stood when a follow-up began. `parent` is that head, if the job adds to it. */
  "follow-up.started": z.object({
    head: z.string(),
    parent: z.string().optional(),
    base: z.object({ branch: z.string(), commit: z.string() }),
  }),
};
