import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { ACCOUNTS, WEBHOOK_SECRET } from "./forge-model.ts";
import { git, initRepo } from "./repos.ts";
import { freePort, startProgram, UNPRIVILEGED, unprivilegedFolder } from "./servers.ts";

export const GITEA = process.env.PULLWRIGHT_TEST_GITEA;
const PASSWORD = "password-0123456789";

/** A real Gitea on SQLite, with the methods by which the stand-ins let people act. Our account is a plain writer. */
export async function startGitea(root) {
  const home = unprivilegedFolder(join(root, "gitea"));
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const config = join(home, "app.ini");
  writeFileSync(config, settings(home, port, url), { mode: 0o666 });
  const options = {
    ...UNPRIVILEGED,
    cwd: home,
    env: { PATH: process.env.PATH, HOME: home, GITEA_WORK_DIR: home },
  };
  const server = await startProgram(GITEA, ["web", "--config", config], /Starting new Web server/, options);
  const account = ["--username", "maintainer", "--password", PASSWORD, "--email", "maintainer@example.test"];
  await promisify(execFile)(GITEA, ["admin", "user", "create", "--config", config, "--admin", ...account], options);

  async function api(method, path, body, by = "maintainer") {
    const headers = { authorization: `Basic ${btoa(`${by}:${PASSWORD}`)}`, "content-type": "application/json" };
    const response = await fetch(`${url}/api/v1${path}`, { method, headers, body: JSON.stringify(body) });
    const text = await response.text();
    if (!response.ok)
      throw Object.assign(new Error(`${method} ${path}: ${response.status} ${text}`), { status: response.status });
    return text ? JSON.parse(text) : undefined;
  }
  for (const username of ACCOUNTS.filter((name) => name !== "maintainer")) {
    await api("POST", "/admin/users", {
      username,
      password: PASSWORD,
      email: `${username}@example.test`,
      must_change_password: false,
    });
  }
  await api("POST", "/orgs", { username: "acme" });
  const scopes = ["write:repository", "write:issue", "read:user", "read:organization"];
  const token = (await api("POST", "/users/robot/tokens", { name: "pullwright", scopes }, "robot")).sha1;

  const gitea = {
    ...{ url, token, api, stop: () => server.stop("SIGKILL") },
    folderOf: (repo) => join(home, "repos", `${repo}.git`),
    async addRepo(repo, files) {
      await api("POST", "/orgs/acme/repos", { name: repo.split("/")[1], private: true, default_branch: "main" });
      for (const [login, permission] of Object.entries({ robot: "write", colleague: "write", stranger: "read" })) {
        await api("PUT", `/repos/${repo}/collaborators/${login}`, { permission });
      }
      await api("POST", `/repos/${repo}/labels`, { name: "pullwright", color: "#00aabb" });
      const work = initRepo(join(root, "work", repo), files);
      git(work, "remote", "add", "origin", `http://maintainer:${PASSWORD}@127.0.0.1:${port}/${repo}.git`);
      gitea.push(repo, work, "main");
      const events = [
        "push",
        "issues",
        "issue_label",
        "issue_comment",
        "pull_request",
        "pull_request_review",
        "status",
      ];
      const hook = {
        type: "gitea",
        active: true,
        events,
        config: { url: gitea.hookUrl, content_type: "json", secret: WEBHOOK_SECRET },
      };
      if (gitea.hookUrl) await api("POST", `/repos/${repo}/hooks`, hook);
      // Gitea takes a first push in from a queue.
      while ((await api("GET", `/repos/${repo}`)).empty) await sleep(50);
      return work;
    },
    push: (_repo, work, branch) => git(work, "push", "-q", "origin", `HEAD:refs/heads/${branch}`),
    openIssue: async (repo, title, body) =>
      (await api("POST", `/repos/${repo}/issues`, { title, body }, "stranger")).number,
    label: (repo, number, label, by) => api("POST", `/repos/${repo}/issues/${number}/labels`, { labels: [label] }, by),
    comment: (repo, { number }, body, by) => api("POST", `/repos/${repo}/issues/${number}/comments`, { body }, by),
    review(repo, number, { body, comments = [], approves }, by) {
      const lines = comments.map(({ path, line, body }) => ({ path, body, new_position: line }));
      return api(
        "POST",
        `/repos/${repo}/pulls/${number}/reviews`,
        { body, comments: lines, event: approves ? "APPROVED" : "COMMENT" },
        by,
      );
    },
    async merge(repo, number) {
      // Until it has checked the newest push for conflicts, it answers 405.
      for (let tries = 1; ; tries++) {
        const refusal = await api("POST", `/repos/${repo}/pulls/${number}/merge`, { Do: "merge" }).then(
          () => undefined,
          (error) => error,
        );
        if (!refusal) return;
        if (refusal.status !== 405 || tries === 100) throw refusal;
        await sleep(200);
      }
    },
    closePull: (repo, number) => api("PATCH", `/repos/${repo}/pulls/${number}`, { state: "closed" }),
    commentsOn: async (repo, { number }) =>
      (await api("GET", `/repos/${repo}/issues/${number}/comments`)).map(({ body }) => body),
    statusesOf: async (repo, commit) =>
      (await api("GET", `/repos/${repo}/statuses/${commit}`)).map(({ status, context, description }) => ({
        passed: status === "success",
        name: context,
        description,
      })),
    async describePull(repo, number) {
      const { labels, requested_reviewers, ...pull } = await api("GET", `/repos/${repo}/pulls/${number}`);
      return {
        ...pull,
        labels: labels.map(({ name }) => name),
        reviewers: (requested_reviewers ?? []).map(({ login }) => login),
      };
    },
  };
  return gitea;
}

function settings(home, port, url) {
  return `RUN_MODE = prod
WORK_PATH = ${home}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = ${url}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = ${home}/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[repository]
ROOT = ${home}/repos
[security]
INSTALL_LOCK = true
INTERNAL_TOKEN = internal-token-0123456789
PASSWORD_HASH_ALGO = pbkdf2$1$16
[oauth2]
ENABLED = false
JWT_SECRET = ${Buffer.alloc(32, 1).toString("base64url")}
[api]
MAX_RESPONSE_ITEMS = 2
[webhook]
ALLOWED_HOST_LIST = loopback
[queue]
TYPE = channel
BATCH_LENGTH = 1
[indexer]
ISSUE_INDEXER_TYPE = db
[cron.update_checker]
ENABLED = false
[log]
logger.router.MODE =
`;
}
