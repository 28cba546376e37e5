import { spawn } from "node:child_process";
import { createVerify, generateKeyPairSync, randomBytes } from "node:crypto";
import { createServer } from "node:http";
import { join } from "node:path";
import { buffer, json } from "node:stream/consumers";
import { branchesOf, git, initRepo } from "./repos.ts";
import { close, listen } from "./servers.ts";

export const GITHUB_TOKEN = "stand-in-token-0123456789";

/** A stand-in for GitHub Enterprise: real git over HTTP, and the REST calls that we make. `root` holds its repositories. */
export async function startGitHub(root) {
  const encodings = {
    publicKeyEncoding: { type: "spki", format: "pem" },
    privateKeyEncoding: { type: "pkcs1", format: "pem" },
  };
  const keys = generateKeyPairSync("rsa", { modulusLength: 2048, ...encodings });
  const folderOf = (repo) => join(root, `${repo}.git`);
  const github = {
    privateKey: keys.privateKey,
    pulls: [],
    /** Token to the repositories that it is good for. */
    tokens: new Map([[GITHUB_TOKEN, "all"]]),
    /** Each is called with "METHOD /path" after the work is done. "drop" cuts the connection instead of answering. */
    faults: [],
    folderOf,
    addRepo(repo, files, branch) {
      const work = initRepo(join(root, "work", repo), files, branch);
      git(root, "clone", "-q", "--bare", work, folderOf(repo));
      git(work, "remote", "add", "origin", folderOf(repo));
      return work;
    },
    pullsOf: (repo) => github.pulls.filter((pull) => pull.head.repo.full_name === repo),
  };

  const mayUse = (token, repo) =>
    [github.tokens.get(token)].flat().some((name) => name === "all" || repo.endsWith(`/${name}`));
  const isApp = (jwt = "") => {
    const [header, payload, signature = ""] = jwt.split(".");
    return createVerify("RSA-SHA256").update(`${header}.${payload}`).verify(keys.publicKey, signature, "base64url");
  };

  function rest(method, url, token, body) {
    const [, repo = "", tail] = /^\/api\/v3\/repos\/([^/]+\/[^/]+)(.*)/.exec(url.pathname) ?? [];
    if (tail === "/installation") return isApp(token) ? [200, { id: 7 }] : [401, { message: "Bad credentials" }];
    if (url.pathname.endsWith("/app/installations/7/access_tokens") && isApp(token)) {
      const minted = `ghs_1_${randomBytes(180).toString("base64url")}.${randomBytes(200).toString("base64url")}`;
      github.tokens.set(minted, body.repositories ?? "all");
      return [201, { token: minted, expires_at: new Date(Date.now() + 3600_000).toISOString() }];
    }
    if (!mayUse(token, repo)) return [401, { message: "Bad credentials" }];
    const open = github.pullsOf(repo).filter((pull) => pull.state === "open");
    if (method === "GET" && tail === "/pulls")
      return [200, open.filter((pull) => pull.head.label === url.searchParams.get("head"))];
    if (body.title?.length > 256 || body.body?.length > 65_536) return invalid("body is too long");
    if (method === "POST" && tail === "/pulls") {
      if (!branchesOf(folderOf(repo)).includes(body.head)) return invalid("head is invalid");
      if (open.some((pull) => pull.head.ref === body.head)) return invalid("A pull request already exists");
      const number = github.pullsOf(repo).length + 1;
      const head = { ref: body.head, label: `${repo.split("/")[0]}:${body.head}`, repo: { full_name: repo } };
      const html_url = `${github.url}/${repo}/pull/${number}`;
      github.pulls.push({ ...body, number, html_url, head, base: { ref: body.base }, state: "open", merged_at: null });
      return [201, github.pulls.at(-1)];
    }
    const pull = github.pullsOf(repo).find(({ number }) => tail === `/pulls/${number}`);
    if (method === "PATCH" && pull) return [200, Object.assign(pull, { title: body.title, body: body.body })];
    return [404, { message: "Not Found" }];
  }

  const server = createServer(async (request, response) => {
    const url = new URL(request.url, github.url);
    const credential = request.headers.authorization?.split(" ")[1];
    if (!url.pathname.startsWith("/api/")) {
      const token = atob(credential ?? "").replace("x-access-token:", "");
      const isAllowed = mayUse(token, url.pathname.replace(/\.git\/.*/, ""));
      return isAllowed
        ? serveGit(root, url, request, response)
        : response.writeHead(401, { "www-authenticate": "Basic" }).end();
    }
    const [status, body] = rest(request.method, url, credential, await json(request).catch(() => ({})));
    if (github.faults.some((fault) => fault(`${request.method} ${url.pathname}`) === "drop")) return response.destroy();
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
  });
  return Object.assign(github, { url: await listen(server), stop: () => close(server) });
}

function invalid(message) {
  return [422, { message: "Validation Failed", errors: [{ resource: "PullRequest", code: "custom", message }] }];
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
