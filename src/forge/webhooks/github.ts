import { z } from "zod";
import { type Happening, type Ignored, ignored } from "../../domain/forge-events.ts";
import { accountOf, type IssueShape, issueOf } from "../github-shapes.ts";
import { ciResult, otherAction, readPush } from "./common.ts";
import { type Dialect, OptionalText, reader, ThreadNumber } from "./dialect.ts";
import { isSigned } from "./signature.ts";

const Repository = z.object({ full_name: z.string() });
const Origin = z.object({
  repository: Repository,
  sender: z.object({ login: z.string(), type: z.string().optional(), id: z.number().optional() }).nullish(),
});

export const Labels = z
  .array(z.object({ name: z.string() }))
  .nullish()
  .transform((labels) => (labels ?? []).map(({ name }) => name));
export const IssuePayload = z.object({
  number: ThreadNumber,
  title: OptionalText,
  body: OptionalText,
  state: OptionalText,
  updated_at: OptionalText,
  labels: Labels,
  pull_request: z.unknown().optional(),
});
export const ABOUT_PULL = { action: OptionalText, pull_request: z.object({ number: ThreadNumber }) };

export function labelled(
  issue: IssueShape & { state: string; updated_at: string },
  labels: string[],
): Happening | Ignored {
  if (issue.state === "closed") return ignored("The issue is closed.");
  return labels.length > 0
    ? { kind: "label", issue: issueOf(issue), labels, at: issue.updated_at }
    : ignored("No label was added.");
}

function reviewOn(wanted: string): (payload: unknown) => Happening | Ignored {
  return reader(ABOUT_PULL, ({ action, pull_request: { number } }) =>
    action === wanted ? { kind: "review", number } : otherAction(action),
  );
}

export const GITHUB: Dialect = {
  isAuthentic: (header, body, secret) => isSigned(body, secret, header("x-hub-signature-256")),
  deliveryId: (header) => header("x-github-delivery"),
  eventName: (header) => header("x-github-event"),
  origin(payload) {
    const { repository, sender } = Origin.parse(payload);
    return { repo: repository.full_name, sender: accountOf(sender) };
  },
  readers: {
    push: readPush,
    issues: reader(
      { action: z.string(), issue: IssuePayload, label: z.object({ name: z.string() }).nullish() },
      ({ action, issue, label }) =>
        action === "labeled" ? labelled(issue, label ? [label.name] : []) : otherAction(action),
    ),
    // Not an edit: anyone with the right to edit could put a command in another's name.
    issue_comment: reader(
      { action: z.string(), issue: IssuePayload, comment: z.object({ id: z.number(), body: OptionalText }) },
      ({ action, issue, comment }) =>
        action === "created"
          ? { kind: "comment", issue: issueOf(issue), id: String(comment.id), body: comment.body }
          : otherAction(action),
    ),
    pull_request: reader(ABOUT_PULL, ({ action, pull_request: { number } }) =>
      ["closed", "reopened"].includes(action) ? { kind: "pull", number } : otherAction(action),
    ),
    pull_request_review: reviewOn("submitted"),
    pull_request_review_comment: reviewOn("created"),
    workflow_run: reader(
      {
        repository: Repository,
        workflow: z.object({ name: OptionalText }).nullish(),
        workflow_run: z.object({
          id: z.number(),
          name: OptionalText,
          conclusion: OptionalText,
          head_sha: z.string(),
          head_branch: OptionalText,
          head_repository: Repository.nullish(),
        }),
      },
      ({ repository, workflow, workflow_run: run }) =>
        ciResult(run.conclusion, {
          // A run can be given a name of its own.
          workflow: workflow?.name || run.name,
          commit: run.head_sha,
          branch: run.head_branch,
          isFork: run.head_repository?.full_name !== repository.full_name,
          runId: run.id,
          summary: "",
        }),
    ),
    check_run: reader(
      {
        action: z.string(),
        check_run: z.object({
          name: z.string(),
          conclusion: OptionalText,
          head_sha: z.string(),
          app: z.object({ slug: OptionalText }).nullish(),
          output: z.object({ title: OptionalText, summary: OptionalText, text: OptionalText }).nullish(),
        }),
      },
      ({ action, check_run: { name, conclusion, head_sha, app, output } }) => {
        if (action !== "completed") return otherAction(action);
        if (app?.slug === "github-actions") return ignored("A job of a workflow counts with its whole run.");
        // Its suite may name a fork's branch, so only its commit is believed.
        return ciResult(conclusion, {
          workflow: name,
          commit: head_sha,
          isFork: false,
          summary: Object.values(output ?? {})
            .join("\n")
            .trim(),
        });
      },
    ),
    status: reader(
      { sha: z.string(), context: z.string(), state: z.string(), description: OptionalText, target_url: OptionalText },
      ({ sha, context, state, description, target_url }) =>
        target_url.includes("/actions/runs/")
          ? ignored("A job of a workflow counts with its whole run.")
          : ciResult(state, { workflow: context, commit: sha, isFork: false, summary: description }),
    ),
  },
};
