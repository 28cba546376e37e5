import { spawn } from "node:child_process";
import { createServer } from "node:http";
import { join } from "node:path";
import { buffer, json } from "node:stream/consumers";
import { git, initRepo } from "./repos.ts";
import { close, listen } from "./servers.ts";

export const WEBHOOK_SECRET = "webhook-secret-0123456789";
/** Every forge in the tests has these accounts. `robot` is ours, and `stranger` alone may not write. */
export const ACCOUNTS = ["robot", "maintainer", "colleague", "stranger"];

/**
 * What a stand-in forge holds, and what people do on it. Its repositories are real ones under `root`.
 * `announce` is told of each thing that a forge would send a webhook for.
 */
export function forgeModel(root, { pullRef, sharesNumbers, announce }) {
  let lastId = 100;
  const folderOf = (repo) => join(root, `${repo}.git`);
  const tryGit = (repo, ...args) => {
    try {
      return git(folderOf(repo), ...args);
    } catch {
      return undefined;
    }
  };
  const end = (pull, by, fields) => {
    model.refresh(pull);
    git(folderOf(pull.repo), "update-ref", pullRef(pull.number), pull.head.sha);
    Object.assign(pull, { state: "closed", closed_at: new Date().toISOString(), ...fields });
    return announce("pull", pull.repo, by, { pull });
  };

  const model = {
    repos: [],
    pulls: [],
    issues: [],
    statuses: [],
    /** A run's id to its jobs, each `{ id, name, failed, log }`. */
    runs: new Map(),
    /** Each is called with "METHOD /path" after the work is done. It may give "drop", or `[status, body, headers]`. */
    faults: [],
    requests: [],
    /** What a browser is served, by "METHOD /path". */
    pages: {},
    folderOf,
    nextId: () => ++lastId,
    pullsOf: (repo) => model.pulls.filter((pull) => pull.repo === repo),
    thread: (repo, { kind, number }) =>
      (sharesNumbers ? [...model.issues, ...model.pulls] : kind === "pull" ? model.pulls : model.issues).find(
        (each) => each.repo === repo && each.number === Number(number),
      ),
    pull: (repo, number) => model.pullsOf(repo).find((pull) => pull.number === Number(number)),
    head: (repo, branch) => tryGit(repo, "rev-parse", "--verify", `refs/heads/${branch}`),
    merged: ({ repo, base, head }) => tryGit(repo, "merge-tree", "--write-tree", base.ref, head.sha),
    refresh(pull) {
      if (pull.state === "open") pull.head.sha = model.head(pull.repo, pull.head.ref) ?? pull.head.sha;
      return pull;
    },
    addThread(list, repo, fields) {
      const others = sharesNumbers ? [...model.issues, ...model.pulls] : list;
      const number = others.filter((each) => each.repo === repo).length + 1;
      list.push({ repo, number, state: "open", labels: [], comments: [], ...fields });
      return list.at(-1);
    },
    addPull(repo, { branch, base, from = repo, ...fields }) {
      const head = { ref: branch, sha: model.head(repo, branch), repo: { full_name: from } };
      const blank = { kind: "pull", merged_at: null, closed_at: null, reviews: [], reviewers: [] };
      return model.addThread(model.pulls, repo, { ...blank, head, base: { ref: base }, ...fields });
    },

    /** Gives a person's clone. */
    addRepo(repo, files, branch) {
      const work = initRepo(join(root, "work", repo), files, branch);
      git(root, "clone", "-q", "--bare", work, folderOf(repo));
      git(work, "remote", "add", "origin", folderOf(repo));
      model.repos.push(repo);
      return work;
    },
    push(repo, work, branch) {
      git(work, "push", "-q", "origin", `HEAD:refs/heads/${branch}`);
      return announce("push", repo, "maintainer", { branch });
    },
    openIssue: (repo, title, body) => model.addThread(model.issues, repo, { kind: "issue", title, body }).number,
    label(repo, number, label, by = "maintainer") {
      const issue = model.thread(repo, { kind: "issue", number });
      const previous = issue.labels;
      Object.assign(issue, { labels: [...previous, label], updated_at: new Date(model.nextId() * 1000).toISOString() });
      return announce("label", repo, by, { issue, label, previous });
    },
    comment(repo, thread, body, by = "maintainer") {
      const issue = model.thread(repo, thread);
      issue.comments.push({ id: model.nextId(), by, body });
      return announce("comment", repo, by, { issue, comment: issue.comments.at(-1) });
    },
    review(repo, number, { body = "", comments = [], approves = false }, by = "maintainer") {
      const pull = model.pull(repo, number);
      const lines = comments.map((comment) => ({ ...comment, id: model.nextId(), by }));
      pull.reviews.push({ id: model.nextId(), by, body, approves, comments: lines });
      return announce("review", repo, by, { pull, review: pull.reviews.at(-1) });
    },
    merge(repo, number) {
      const pull = model.refresh(model.pull(repo, number));
      const parents = ["-p", pull.base.ref, "-p", pull.head.sha];
      const commit = git(folderOf(repo), "commit-tree", ...parents, "-m", "Merge", model.merged(pull));
      git(folderOf(repo), "update-ref", `refs/heads/${pull.base.ref}`, commit);
      return end(pull, "maintainer", { merged_at: new Date().toISOString() });
    },
    closePull: (repo, number) => end(model.pull(repo, number), "maintainer"),
    /** With a `log`, the run fails. */
    finishRun(repo, { workflow = "CI", branch, commit = model.head(repo, branch), log, from = repo }) {
      const id = model.nextId();
      const jobs = [
        { name: "lint", log: "All is well" },
        { name: "test", failed: log !== undefined, log },
      ];
      model.runs.set(
        id,
        jobs.map((job) => ({ ...job, id: model.nextId() })),
      );
      return announce("run", repo, "maintainer", { id, workflow, branch, commit, from, failed: log !== undefined });
    },
    logOf: (jobId) => [...model.runs.values()].flat().find(({ id }) => id === Number(jobId)).log,

    commentsOn: (repo, thread) => model.thread(repo, thread).comments.map(({ body }) => body),
    statusesOf: (repo, commit) => model.statuses.filter((each) => each.repo === repo && each.commit === commit),
    describePull: (repo, number) => model.pull(repo, number),
  };
  return model;
}

/** Serves git to those whom `mayUse` admits, and gives `answer` the rest. */
export async function serveForge(root, model, { mayUse, answer }) {
  const server = createServer(async (request, response) => {
    const url = new URL(request.url, `http://${request.headers.host}`);
    const credential = request.headers.authorization?.split(" ")[1];
    const page = model.pages[`${request.method} ${url.pathname}`];
    if (page) return page(request, response, url);
    if (!url.pathname.startsWith("/api/")) {
      const isAllowed = mayUse(atob(credential ?? "").replace(/^[^:]*:/, ""), url.pathname.replace(/\.git\/.*/, ""));
      return isAllowed
        ? serveGit(root, url, request, response)
        : response.writeHead(401, { "www-authenticate": "Basic" }).end();
    }
    const line = `${request.method} ${url.pathname}`;
    model.requests.push(line);
    const answered = answer(request.method, url, credential, await json(request).catch(() => undefined));
    const fault = model.faults.map((each) => each(line)).find((each) => each === "drop" || Array.isArray(each));
    if (fault === "drop") return response.destroy();
    const [status, body, headers] = fault ?? answered;
    const isText = typeof body === "string";
    response
      .writeHead(status, { "content-type": isText ? "text/plain" : "application/json", ...headers })
      .end(isText ? body : JSON.stringify(body));
  });
  return { url: await listen(server), stop: () => close(server) };
}

/** Calls the handler whose "METHOD /path/:name" fits. A name that ends in "+" takes slashes too. */
export function route(routes, line, request) {
  for (const [pattern, handle] of Object.entries(routes)) {
    const source = pattern.replace(/:(\w+)(\+?)/g, (_all, name, more) => `(?<${name}>${more ? "." : "[^/]"}+)`);
    const match = new RegExp(`^${source}$`).exec(line);
    const params = Object.entries(match?.groups ?? {}).map(([name, value]) => [name, decodeURIComponent(value)]);
    if (match) return handle({ ...request, ...Object.fromEntries(params) });
  }
  return [404, { message: "Not Found" }];
}

/** Pages are tiny, so that every list is read across several. */
export function paged(url, items, wrap = (page) => page) {
  const page = Number(url.searchParams.get("page") ?? 1);
  const next = new URL(url);
  next.searchParams.set("page", page + 1);
  return [
    200,
    wrap(items.slice(2 * page - 2, 2 * page)),
    items.length > 2 * page ? { link: `<${next}>; rel="next"` } : {},
  ];
}

export async function serveGit(root, url, request, response) {
  const env = {
    PATH: process.env.PATH,
    GIT_PROJECT_ROOT: root,
    GIT_HTTP_EXPORT_ALL: "1",
    REMOTE_USER: "pusher",
    PATH_INFO: url.pathname,
    QUERY_STRING: url.search.slice(1),
    REQUEST_METHOD: request.method,
    CONTENT_TYPE: request.headers["content-type"] ?? "",
    HTTP_CONTENT_ENCODING: request.headers["content-encoding"] ?? "",
    GIT_PROTOCOL: request.headers["git-protocol"] ?? "",
  };
  const child = spawn("git", ["http-backend"], { env, stdio: ["pipe", "pipe", "ignore"] });
  request.pipe(child.stdin).on("error", () => {});
  const output = await buffer(child.stdout);
  const split = output.indexOf("\r\n\r\n");
  const { Status = "200", ...headers } = Object.fromEntries(
    String(output.subarray(0, split))
      .split("\r\n")
      .map((line) => line.split(": ")),
  );
  response.writeHead(Number.parseInt(Status, 10), headers).end(output.subarray(split + 4));
}
