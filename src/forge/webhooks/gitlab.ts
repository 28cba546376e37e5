import { createHmac } from "node:crypto";
import { z } from "zod";
import { type Issue, ignored } from "../../domain/forge-events.ts";
import { accountOf } from "../gitlab-shapes.ts";
import { ciResult, otherAction, readPush } from "./common.ts";
import { type Dialect, type Header, OptionalText, reader, ThreadNumber } from "./dialect.ts";
import { isSame } from "./signature.ts";

const Origin = z.object({
  project: z.object({ path_with_namespace: z.string() }),
  user: z.object({ id: z.number(), username: z.string() }).optional(),
  user_username: OptionalText,
});
const Titles = z
  .array(z.object({ title: z.string() }))
  .default([])
  .transform((labels) => labels.map(({ title }) => title));
const Noteable = z.object({ iid: ThreadNumber, title: OptionalText, description: OptionalText });

function issueOf(kind: Issue["kind"], { iid, title, description }: z.infer<typeof Noteable>): Issue {
  return { kind, number: iid, title, body: description };
}

/** A signing token signs as Standard Webhooks describes. The older secret token is sent as it is. */
function isAuthentic(header: Header, body: Buffer, secret: string): boolean {
  const expected = createHmac("sha256", Buffer.from(secret.replace(/^whsec_/, ""), "base64"))
    .update(`${header("webhook-id")}.${header("webhook-timestamp")}.`)
    .update(body)
    .digest("base64");
  const signatures = secret.startsWith("whsec_") ? (header("webhook-signature")?.split(" ") ?? []) : [];
  return signatures.some((each) => isSame(each, `v1,${expected}`)) || isSame(header("x-gitlab-token") ?? "", secret);
}

export const GITLAB: Dialect = {
  isAuthentic,
  deliveryId: (header) => header("webhook-id") ?? header("idempotency-key") ?? header("x-gitlab-event-uuid"),
  eventName: (header) => header("x-gitlab-event"),
  origin(payload) {
    const { project, user, user_username } = Origin.parse(payload);
    return { repo: project.path_with_namespace, sender: accountOf(user ?? { username: user_username }) };
  },
  // Confidential issues and notes come under other names, and stay unread: a merge request would show their text.
  readers: {
    "Push Hook": readPush,
    "Issue Hook": reader(
      {
        object_attributes: Noteable.extend({ action: OptionalText, state: OptionalText, updated_at: OptionalText }),
        labels: Titles,
        changes: z.object({ labels: z.object({ previous: Titles, current: Titles }).optional() }).default({}),
      },
      ({ object_attributes: issue, labels, changes }) => {
        if (issue.state === "closed") return ignored("The issue is closed.");
        const { previous = [], current = [] } = changes.labels ?? {};
        const added = issue.action === "open" ? labels : current.filter((label) => !previous.includes(label));
        return added.length > 0
          ? { kind: "label", issue: issueOf("issue", issue), labels: added, at: issue.updated_at }
          : ignored("No label was added.");
      },
    ),
    "Note Hook": reader(
      {
        object_attributes: z.object({
          id: z.number(),
          note: OptionalText,
          type: OptionalText,
          action: z.string().default("create"),
          system: z.boolean().optional(),
        }),
        issue: Noteable.optional(),
        merge_request: Noteable.optional(),
      },
      ({ object_attributes: { id, note, type, action, system }, issue, merge_request: request }) => {
        if (action !== "create") return otherAction(action);
        const on = request ? issueOf("pull", request) : issue && issueOf("issue", issue);
        if (!on || system) return ignored("It is not a person's comment on an issue or a merge request.");
        return request && type
          ? { kind: "review", number: on.number }
          : { kind: "comment", issue: on, id: String(id), body: note };
      },
    ),
    "Merge Request Hook": reader(
      { object_attributes: Noteable.extend({ action: OptionalText }) },
      ({ object_attributes: { iid, action } }) =>
        ["merge", "close", "reopen"].includes(action) ? { kind: "pull", number: iid } : otherAction(action),
    ),
    "Pipeline Hook": reader(
      {
        object_attributes: z.object({
          id: z.number(),
          name: OptionalText,
          ref: z.string(),
          sha: z.string(),
          status: z.string(),
          source: OptionalText,
          tag: z.boolean().optional(),
        }),
        merge_request: z
          .object({ source_branch: z.string(), source_project_id: z.number(), target_project_id: z.number() })
          .nullish(),
        builds: z.array(z.object({ name: z.string() })).default([]),
      },
      ({ object_attributes: run, merge_request: request, builds }) => {
        if (run.tag) return ignored("The pipeline ran on a tag.");
        // Statuses from outside, ours too, are gathered in a pipeline of their own.
        const isExternal = run.source === "external";
        return ciResult(run.status, {
          workflow: isExternal
            ? builds
                .map(({ name }) => name)
                .sort()
                .join(", ")
            : run.name || "pipeline",
          commit: run.sha,
          branch: run.source === "merge_request_event" && request ? request.source_branch : run.ref,
          isFork: request?.source_project_id !== request?.target_project_id,
          runId: isExternal ? undefined : run.id,
          summary: "",
        });
      },
    ),
  },
};
