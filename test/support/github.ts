import { createVerify, generateKeyPairSync, randomBytes } from "node:crypto";
import { ACCOUNTS, forgeModel, paged, route, serveForge, WEBHOOK_SECRET } from "./forge-model.ts";
import { openDescription } from "./github-description.ts";
import { gitHubWebhooks, userOf } from "./github-webhooks.ts";

export { serveGit } from "./forge-model.ts";

export const GITHUB_TOKEN = "stand-in-token-0123456789";
const PEM = {
  publicKeyEncoding: { type: "spki", format: "pem" },
  privateKeyEncoding: { type: "pkcs1", format: "pem" },
};
const NOT_FOUND = [404, { message: "Not Found" }];
const UNKNOWN = [401, { message: "Bad credentials" }];

/**
 * A stand-in for GitHub Enterprise: real git over HTTP, the REST calls that we make, and webhooks once `hookUrl` is set.
 * With `isChecked`, `violations` lists whatever in a request or an answer departs from GitHub's OpenAPI description.
 */
export async function startGitHub(root, { isChecked = false } = {}) {
  const keys = generateKeyPairSync("rsa", { modulusLength: 2048, ...PEM });
  const webhooks = gitHubWebhooks(() => github.hookUrl);
  const github = forgeModel(root, {
    pullRef: (number) => `refs/pull/${number}/head`,
    sharesNumbers: true,
    announce: webhooks.announce,
  });
  Object.assign(github, {
    privateKey: keys.privateKey,
    /** Token to the repositories that it is good for. */
    tokens: new Map([[GITHUB_TOKEN, "all"]]),
    violations: [],
    deliver: webhooks.deliver,
  });

  const mayUse = (token, repo) =>
    [github.tokens.get(token) ?? []].flat().some((name) => name === "all" || repo.endsWith(`/${name}`));
  const isApp = (jwt = "") => {
    const [header, payload, signature = ""] = jwt.split(".");
    return createVerify("RSA-SHA256").update(`${header}.${payload}`).verify(keys.publicKey, signature, "base64url");
  };
  const dispatch = (method, url, token, body = {}) => {
    const path = url.pathname.replace("/api/v3", "");
    const [, repo, tail] = /^\/repos\/([^/]+\/[^/]+)(.*)/.exec(path) ?? [];
    const request = { url, body, repo, by: token === GITHUB_TOKEN ? "robot" : "pullwright[bot]" };
    if (path.startsWith("/app-manifests/")) return route(appRoutes(github), `${method} ${path}`, request);
    if (path.startsWith("/app") || tail === "/installation")
      return isApp(token) ? route(appRoutes(github), `${method} ${path}`, request) : UNKNOWN;
    if (!mayUse(token, `/${repo}`)) return UNKNOWN;
    if (!repo) return route(userRoutes(github), `${method} ${path}`, request);
    if (body.title?.length > 256 || body.body?.length > 65_536) return invalid("body is too long");
    return route({ ...pullRoutes(github), ...repoRoutes(github) }, `${method} ${tail}`, request);
  };
  const answer = (method, url, token, body) => {
    const answered = dispatch(method, url, token, body);
    return isChecked ? openDescription().check({ method, url, body }, answered, github.violations) : answered;
  };
  return Object.assign(github, await serveForge(root, github, { mayUse, answer }));
}

function appRoutes(github) {
  const app = { id: 1, slug: "pullwright", html_url: `${github.url}/apps/pullwright` };
  return {
    "GET /app": () => [200, app],
    "GET /app/installations": ({ url }) => paged(url, [{ id: 7, suspended_at: null }]),
    "GET /repos/:repo+/installation": ({ repo }) => (github.repos.includes(repo) ? [200, { id: 7 }] : NOT_FOUND),
    "POST /app/installations/7/access_tokens": ({ body }) => {
      const token = `ghs_1_${randomBytes(180).toString("base64url")}.${randomBytes(200).toString("base64url")}`;
      github.tokens.set(token, body.repositories ?? "all");
      return [201, { token, expires_at: new Date(Date.now() + 3600_000).toISOString() }];
    },
    "POST /app-manifests/good-code/conversions": () => [
      201,
      { ...app, pem: github.privateKey, webhook_secret: WEBHOOK_SECRET },
    ],
  };
}

function userRoutes(github) {
  const repos = github.repos.map((full_name) => ({ full_name, archived: full_name.endsWith("-archived") }));
  return {
    "GET /user": ({ by }) => [200, userOf(by)],
    "GET /user/repos": ({ url }) => paged(url, repos),
    "GET /installation/repositories": ({ url }) =>
      paged(url, repos, (repositories) => ({ total_count: repos.length, repositories })),
  };
}

function pullRoutes(github) {
  const shown = (pull) => {
    const { repo, number, state, title, body, draft = false, merged_at, closed_at, head, base } = github.refresh(pull);
    pull.html_url = `${github.url}/${repo}/pull/${number}`;
    return { number, state, title, body, draft, merged_at, closed_at, head, base, html_url: pull.html_url };
  };
  const onPull = (handle) => (request) => {
    const pull = github.pull(request.repo, request.number);
    return pull ? handle(pull, request) : NOT_FOUND;
  };
  return {
    "GET /pulls": ({ repo, url: { searchParams } }) => {
      const isWanted = ({ head, state }) =>
        `${head.repo.full_name.split("/")[0]}:${head.ref}` === searchParams.get("head") &&
        ["all", state].includes(searchParams.get("state") ?? "open");
      return [200, github.pullsOf(repo).filter(isWanted).reverse().map(shown)];
    },
    "POST /pulls": ({ repo, body: { head, ...fields } }) => {
      if (fields.draft && github.lacksDrafts)
        return invalid("Draft pull requests are not supported in this repository.");
      if (!github.head(repo, head)) return invalid("head is invalid");
      if (github.pullsOf(repo).some((pull) => pull.state === "open" && pull.head.ref === head))
        return invalid("A pull request already exists");
      return [201, shown(github.addPull(repo, { ...fields, branch: head }))];
    },
    "GET /pulls/:number": onPull((pull) => [
      200,
      { ...shown(pull), mergeable: pull.state === "open" ? github.merged(pull) !== undefined : null },
    ]),
    "PATCH /pulls/:number": onPull((pull, { body: { title, body } }) => [
      200,
      shown(Object.assign(pull, { title, body })),
    ]),
    "POST /pulls/:number/requested_reviewers": onPull((pull, { body: { reviewers, team_reviewers } }) => {
      if (reviewers.some((login) => !ACCOUNTS.includes(login)))
        return invalid("Reviews may only be requested from collaborators");
      pull.reviewers = [...new Set([...pull.reviewers, ...reviewers, ...team_reviewers])];
      return [201, shown(pull)];
    }),
    "GET /pulls/:number/reviews": onPull(({ reviews }, { url }) =>
      paged(
        url,
        reviews.map((review) => ({ ...commentOf(review), state: review.approves ? "APPROVED" : "COMMENTED" })),
      ),
    ),
    "GET /pulls/:number/comments": onPull(({ reviews }, { url }) =>
      paged(
        url,
        reviews.flatMap(({ id, comments }) =>
          comments.map((each) => ({
            ...commentOf(each),
            path: each.path,
            line: each.line,
            pull_request_review_id: id,
          })),
        ),
      ),
    ),
  };
}

function repoRoutes(github) {
  const onThread = (handle) => (request) => {
    const thread = github.thread(request.repo, request);
    return thread ? handle(thread, request) : NOT_FOUND;
  };
  return {
    "GET /collaborators/:login/permission": ({ login }) =>
      ACCOUNTS.includes(login) ? [200, { permission: login === "stranger" ? "read" : "write" }] : NOT_FOUND,
    "GET /git/ref/:ref+": ({ repo, ref }) => {
      const sha = github.head(repo, ref.replace("heads/", ""));
      return sha ? [200, { object: { sha } }] : NOT_FOUND;
    },
    "POST /statuses/:commit": ({ repo, commit, body }) => {
      if (body.description.length > 140) return invalid("description is too long");
      github.statuses.push({
        repo,
        commit,
        passed: body.state === "success",
        name: body.context,
        description: body.description,
      });
      return [201, body];
    },
    "GET /issues/:number": onThread(({ kind, number, title, body }) => [
      200,
      { number, title, body, ...(kind === "pull" && { pull_request: {} }) },
    ]),
    "POST /issues/:number/labels": onThread((thread, { body }) => {
      thread.labels = [...new Set([...thread.labels, ...body.labels])];
      return [200, thread.labels.map((name) => ({ name }))];
    }),
    "GET /issues/:number/comments": onThread(({ comments }, { url }) => paged(url, comments.map(commentOf))),
    "POST /issues/:number/comments": onThread((thread, { repo, body, by }) => {
      github.comment(repo, thread, body.body, by).catch(() => {});
      return [201, commentOf(thread.comments.at(-1))];
    }),
    "PATCH /issues/comments/:id": ({ id, body }) => {
      const comment = [...github.issues, ...github.pulls]
        .flatMap(({ comments }) => comments)
        .find((each) => each.id === Number(id));
      return comment ? [200, commentOf(Object.assign(comment, body))] : NOT_FOUND;
    },
    "GET /actions/runs/:id/jobs": ({ url, id }) => {
      const all = github.runs
        .get(Number(id))
        ?.map(({ id, name, failed }) => ({ id, name, conclusion: failed ? "failure" : "success" }));
      return all ? paged(url, all, (jobs) => ({ total_count: all.length, jobs })) : NOT_FOUND;
    },
    // GitHub keeps logs on another host, which a test names in `logsUrl`.
    "GET /actions/jobs/:id/logs": ({ id }) => [302, undefined, { location: `${github.logsUrl}/${id}` }],
  };
}

function commentOf({ id, by, body }) {
  return { id, body, user: userOf(by) };
}

function invalid(message) {
  return [422, { message: "Validation Failed", errors: [{ resource: "PullRequest", code: "custom", message }] }];
}
