import { createHmac, randomUUID } from "node:crypto";
import { createRequire } from "node:module";
import { mergeLayers } from "../../src/domain/settings.ts";
import { WEBHOOK_SECRET } from "./forge-model.ts";

/** GitHub's own recorded payloads, as a list of `{ name, examples }`. */
export function recordedWebhooks() {
  return createRequire(import.meta.url)("@octokit/webhooks-examples");
}

export function userOf(login) {
  return { login, type: login.endsWith("[bot]") ? "Bot" : "User" };
}

export function hmac(body, secret = WEBHOOK_SECRET) {
  return createHmac("sha256", secret).update(body).digest("hex");
}

/** Each payload is a recorded one, with the stand-in's facts laid over it. */
export function gitHubWebhooks(urlOf) {
  async function deliver(event, payload, id = randomUUID()) {
    const body = JSON.stringify(payload);
    const headers = {
      "content-type": "application/json",
      "x-github-event": event,
      "x-github-delivery": id,
      "x-hub-signature-256": `sha256=${hmac(body)}`,
    };
    const response = await fetch(urlOf(), { method: "POST", headers, body });
    return {
      ...(await response.json()),
      status: response.status,
      again: (newId = id) => deliver(event, payload, newId),
    };
  }

  async function announce(what, repo, by, facts) {
    if (!urlOf()) return undefined;
    const sent = PAYLOADS[what](facts).map(([event, fields]) => {
      const { examples } = recordedWebhooks().find(({ name }) => name === event);
      const example = examples.find(({ action }) => action === fields.action);
      return deliver(event, mergeLayers(example, fields, { repository: { full_name: repo }, sender: userOf(by) }));
    });
    return (await Promise.all(sent))[0];
  }
  return { deliver, announce };
}

function issueOf({ kind, number, title, body, state, updated_at }) {
  return { number, title, body, state, updated_at, pull_request: kind === "pull" ? {} : null };
}

const PAYLOADS = {
  push: ({ branch }) => [["push", { ref: `refs/heads/${branch}` }]],
  label: ({ issue, label }) => [["issues", { action: "labeled", issue: issueOf(issue), label: { name: label } }]],
  comment: ({ issue, comment: { id, body } }) => [
    ["issue_comment", { action: "created", issue: issueOf(issue), comment: { id, body } }],
  ],
  pull: ({ pull: { number } }) => [["pull_request", { action: "closed", pull_request: { number } }]],
  review: ({ pull: { number }, review }) => [
    [
      "pull_request_review",
      { action: "submitted", pull_request: { number }, review: { id: review.id, body: review.body } },
    ],
    ...review.comments.map(({ id, body }) => [
      "pull_request_review_comment",
      { action: "created", pull_request: { number }, comment: { id, body } },
    ]),
  ],
  run: ({ id, workflow: name, branch, commit, from, failed }) => {
    const run = { id, name, head_branch: branch, head_sha: commit, head_repository: { full_name: from } };
    return [
      [
        "workflow_run",
        {
          action: "completed",
          workflow: { name },
          workflow_run: { ...run, conclusion: failed ? "failure" : "success" },
        },
      ],
    ];
  },
};
