import { z } from "zod";
import { EnvName, HttpUrl, text } from "./fields.ts";
import { PullRequest } from "./forge.ts";
import { Outcome, Status } from "./outcome.ts";
import { strict } from "./parse.ts";

export const NoticeType = z.enum(["finished", "failed", "waiting", "paused", "skipped"]);
export type NoticeType = z.infer<typeof NoticeType>;

/** Where notices go. */
export const Receiver = strict({
  // Not HttpUrl itself, which drops a closing slash. To a receiver that can be another address.
  url: text(2000)
    .refine((url) => HttpUrl.safeParse(url).success, "must be an http or https URL with no user name or password")
    .optional(),
  urlEnv: EnvName.optional().describe("For a URL that is itself a secret, as Slack's are"),
  format: z.enum(["json", "slack"]).default("json"),
  secretEnv: EnvName.optional().describe("Signs each message"),
  events: z.array(NoticeType).min(1).default(NoticeType.options),
  automations: z.array(text(100)).min(1).optional().describe("Names or globs; by default every job counts"),
})
  .refine(({ url, urlEnv }) => !url !== !urlEnv, "give one of url and urlEnv")
  .refine(
    ({ format, secretEnv }) => format === "slack" || secretEnv,
    'needs "secretEnv", with which messages are signed',
  );
export type Receiver = z.infer<typeof Receiver>;

export const Notice = z.object({
  id: z.string().describe("The same on every try"),
  type: NoticeType,
  time: z.iso.datetime(),
  reason: z.string(),
  automation: z.string().nullable(),
  repo: z.string().nullable(),
  job: z
    .object({
      id: z.string(),
      status: Status,
      outcome: Outcome.nullable(),
      url: z.string().nullable(),
      pullRequest: PullRequest.nullable(),
      costUsd: z.number().nullable(),
    })
    .nullable(),
});
export type Notice = z.infer<typeof Notice>;

export type NewNotice = Pick<Notice, "type" | "reason"> & Partial<Omit<Notice, "id">>;
