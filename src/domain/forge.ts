import { z } from "zod";
import { EnvName, HttpUrl, text } from "./fields.ts";
import { strict } from "./parse.ts";

export const ForgeConfig = strict({
  kind: z.enum(["github"]).default("github"),
  url: HttpUrl.default("https://github.com"),
  apiUrl: HttpUrl.optional(),
  tokenEnv: EnvName.optional(),
  app: strict({ id: z.union([z.int(), text(100)]), privateKeyEnv: EnvName }).optional(),
}).refine((forge) => !(forge.tokenEnv && forge.app), "give tokenEnv or app, not both");
export type ForgeConfig = z.infer<typeof ForgeConfig>;

export const Author = strict({
  name: text(100).regex(/^[^<>\n]+$/, "must be one line with no angle brackets"),
  email: text(200).regex(/^[^<>\s]+@[^<>\s]+$/, "must be an email address"),
});
export type Author = z.infer<typeof Author>;

export const PullRequest = z.object({ number: z.int(), url: z.string(), state: z.enum(["open", "closed", "merged"]) });
export type PullRequest = z.infer<typeof PullRequest>;

export const PUBLISH_EVENTS = {
  /** From here on cancel is refused, and any worker can only repeat this same publication. */
  "publish.started": z.object({ branch: z.string(), commit: z.string(), expectedHead: z.string().nullable() }),
  "publish.finished": z.object({ pullRequest: PullRequest.nullable() }),
};
