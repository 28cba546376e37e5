import { randomUUID } from "node:crypto";
import { ACCOUNTS, forgeModel, paged, route, serveForge, WEBHOOK_SECRET } from "./forge-model.ts";

export const GITLAB_TOKEN = "gitlab-stand-in-0123456789";
const NOT_FOUND = [404, { message: "404 Not found" }];

/** A stand-in for GitLab, written from its API's documentation. It sends webhooks once `hookUrl` is set. */
export async function startGitLab(root) {
  async function announce(what, repo, by, facts) {
    for (const [event, fields] of gitlab.hookUrl ? PAYLOADS[what](facts) : []) {
      const headers = { "x-gitlab-event": event, "x-gitlab-token": WEBHOOK_SECRET, "idempotency-key": randomUUID() };
      const sender = what === "push" ? { user_username: by } : { user: userOf(by) };
      await fetch(gitlab.hookUrl, {
        method: "POST",
        headers,
        body: JSON.stringify({ ...fields, ...sender, project: { path_with_namespace: repo } }),
      });
    }
  }
  const gitlab = forgeModel(root, {
    pullRef: (number) => `refs/merge-requests/${number}/head`,
    sharesNumbers: false,
    announce,
  });
  const answer = (method, url, token, body) =>
    token === GITLAB_TOKEN
      ? route(routesOf(gitlab), `${method} ${url.pathname.replace("/api/v4", "")}`, { url, body })
      : [401, { message: "401 Unauthorized" }];
  return Object.assign(gitlab, await serveForge(root, gitlab, { mayUse: (token) => token === GITLAB_TOKEN, answer }));
}

function routesOf(gitlab) {
  const shown = (pull) => {
    const { repo, number, state, title, body, head, base, merged_at, closed_at } = gitlab.refresh(pull);
    return {
      ...{ iid: number, web_url: `${gitlab.url}/${repo}/-/merge_requests/${number}`, title, description: body },
      ...{ source_branch: head.ref, target_branch: base.ref, sha: head.sha, merged_at, closed_at },
      ...{ source_project_id: head.repo.full_name === repo ? 1 : 2, target_project_id: 1 },
      state: merged_at ? "merged" : state === "open" ? "opened" : state,
      has_conflicts: state === "open" && gitlab.merged(pull) === undefined,
    };
  };
  const edit = (pull, { title = pull.title, description = pull.body, add_labels, reviewer_ids }) => {
    const labels = [...new Set([...pull.labels, ...(add_labels?.split(",") ?? [])])];
    const reviewers = reviewer_ids?.map((id) => ACCOUNTS[id - 1]) ?? pull.reviewers;
    return shown(
      Object.assign(pull, { title, body: description, labels, reviewers, draft: title.startsWith("Draft:") }),
    );
  };
  const onThread = (handle) => (request) => {
    const thread = gitlab.thread(request.repo, {
      kind: request.list === "issues" ? "issue" : "pull",
      number: request.number,
    });
    return thread ? handle(thread, request) : NOT_FOUND;
  };
  return {
    "GET /user": () => [200, userOf("robot")],
    "GET /users": ({ url }) => [
      200,
      ACCOUNTS.filter((login) => login === url.searchParams.get("username")).map(userOf),
    ],
    "GET /projects": ({ url }) =>
      paged(
        url,
        gitlab.repos.map((path_with_namespace) => ({ path_with_namespace })),
      ),
    "GET /projects/:repo/members/all/:id": ({ id }) =>
      ACCOUNTS[id - 1] ? [200, { access_level: ACCOUNTS[id - 1] === "stranger" ? 20 : 30 }] : NOT_FOUND,
    "GET /projects/:repo/repository/branches/:branch": ({ repo, branch }) =>
      gitlab.head(repo, branch) ? [200, { commit: { id: gitlab.head(repo, branch) } }] : NOT_FOUND,
    "GET /projects/:repo/merge_requests": ({ repo, url }) => [
      200,
      gitlab
        .pullsOf(repo)
        .filter(({ head }) => head.ref === url.searchParams.get("source_branch"))
        .reverse()
        .map(shown),
    ],
    "POST /projects/:repo/merge_requests": ({ repo, body }) =>
      gitlab.pullsOf(repo).some(({ state, head }) => state === "open" && head.ref === body.source_branch)
        ? [409, { message: ["Another open merge request already exists for this source branch: !1"] }]
        : [201, edit(gitlab.addPull(repo, { branch: body.source_branch, base: body.target_branch }), body)],
    "GET /projects/:repo/:list/:number": onThread((thread) => [
      200,
      thread.kind === "pull" ? shown(thread) : noteableOf(thread),
    ]),
    "PUT /projects/:repo/merge_requests/:number": onThread((pull, { body }) => [200, edit(pull, body)]),
    "GET /projects/:repo/:list/:number/notes": onThread(({ comments, reviews = [] }, { url }) =>
      paged(
        url,
        [...comments.map(noteOf), ...reviews.flatMap(reviewNotes)].sort((a, b) => a.id - b.id),
      ),
    ),
    "POST /projects/:repo/:list/:number/notes": onThread((thread, { repo, body }) => {
      gitlab.comment(repo, thread, body.body, "robot").catch(() => {});
      return [201, noteOf(thread.comments.at(-1))];
    }),
    "PUT /projects/:repo/:list/:number/notes/:id": onThread(({ comments }, { id, body }) => {
      const comment = comments.find((each) => each.id === Number(id));
      return comment ? [200, noteOf(Object.assign(comment, body))] : NOT_FOUND;
    }),
    "POST /projects/:repo/statuses/:commit": ({ repo, commit, body: { state, name, description } }) => {
      gitlab.statuses.push({ repo, commit, passed: state === "success", name, description });
      return [201, { status: state }];
    },
    "GET /projects/:repo/pipelines/:id/jobs": ({ url, id }) =>
      paged(
        url,
        gitlab.runs
          .get(Number(id))
          .filter(({ failed }) => failed || url.searchParams.get("scope") !== "failed")
          .map(({ id, name }) => ({ id, name, allow_failure: false })),
      ),
    "GET /projects/:repo/jobs/:id/trace": ({ id }) => [200, gitlab.logOf(id)],
  };
}

function userOf(username) {
  return { id: ACCOUNTS.indexOf(username) + 1, username };
}

function noteableOf({ number, title, body }) {
  return { iid: number, title, description: body };
}

function noteOf({ id, by, body }) {
  return { id, body, type: null, system: false, author: userOf(by) };
}

/** An approval's text is a plain comment. */
function reviewNotes(review) {
  const lines = review.comments.map((each) => ({
    ...noteOf(each),
    type: "DiffNote",
    position: { new_path: each.path, new_line: each.line },
  }));
  return [...lines, ...(review.body ? [{ ...noteOf(review), type: review.approves ? null : "DiscussionNote" }] : [])];
}

function noteHook(thread, { id, body, type }) {
  return [
    "Note Hook",
    {
      object_attributes: { id, note: body, type, action: "create" },
      [thread.kind === "pull" ? "merge_request" : "issue"]: noteableOf(thread),
    },
  ];
}

const PAYLOADS = {
  push: ({ branch }) => [["Push Hook", { ref: `refs/heads/${branch}` }]],
  label: ({ issue, previous }) => {
    const [before, current] = [previous, issue.labels].map((labels) => labels.map((title) => ({ title })));
    const object_attributes = { ...noteableOf(issue), action: "update", state: "opened", updated_at: issue.updated_at };
    return [["Issue Hook", { object_attributes, labels: current, changes: { labels: { previous: before, current } } }]];
  },
  comment: ({ issue, comment }) => [noteHook(issue, noteOf(comment))],
  review: ({ pull, review }) => reviewNotes(review).map((note) => noteHook(pull, note)),
  pull: ({ pull }) => [
    ["Merge Request Hook", { object_attributes: { ...noteableOf(pull), action: pull.merged_at ? "merge" : "close" } }],
  ],
  run: ({ id, workflow, branch, commit, failed }) => [
    [
      "Pipeline Hook",
      {
        object_attributes: {
          id,
          name: workflow,
          ref: branch,
          sha: commit,
          source: "push",
          status: failed ? "failed" : "success",
        },
      },
    ],
  ],
};
