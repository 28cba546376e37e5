import { z } from "zod";
import { otherAction } from "./common.ts";
import { type Dialect, reader } from "./dialect.ts";
import { ABOUT_PULL, GITHUB, IssuePayload, Labels, labelled } from "./github.ts";
import { isSigned } from "./signature.ts";

const readReview = reader(ABOUT_PULL, ({ pull_request: { number } }) => ({ kind: "review", number }));

/** Gitea words most events as GitHub does, and Forgejo sends Gitea's headers too. */
export const GITEA: Dialect = {
  ...GITHUB,
  isAuthentic: (header, body, secret) => isSigned(body, secret, header("x-gitea-signature")),
  deliveryId: (header) => header("x-gitea-delivery"),
  eventName: (header) => header("x-gitea-event"),
  readers: {
    ...GITHUB.readers,
    issues: reader(
      { action: z.string(), issue: IssuePayload, changes: z.object({ added_labels: Labels }).nullish() },
      ({ action, issue, changes }) => {
        if (action !== "opened" && action !== "label_updated") return otherAction(action);
        // Some versions do not say which label is new. Then the labels count once for the issue.
        return changes
          ? labelled(issue, changes.added_labels)
          : labelled({ ...issue, updated_at: "once" }, issue.labels);
      },
    ),
    pull_request_comment: readReview,
    pull_request_rejected: readReview,
    pull_request_approved: readReview,
  },
};
