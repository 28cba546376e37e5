import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import { AutomationsClient } from "../../src/client/automations.ts";
import { startApp } from "../support/app.ts";
import { WEBHOOK_SECRET } from "../support/forge-model.ts";
import { GITHUB_TOKEN, startGitHub } from "../support/github.ts";
import { BUGGY, changedFiles, FIX, git, initRepo, SOUND } from "../support/repos.ts";
import { scratchFolder, sql } from "../support/scratch.ts";
import { bash, say } from "../support/scripted-model.ts";
import { close, listen } from "../support/servers.ts";

const RECIPES = ["weekly-dependencies", "fix-failed-build", "issue-to-pull-request", "migration"];

let app;
let automations;
let github;
let registryUrl;

/** Has one package, whose 1.1.0 renames `hello` to `greet`. */
const registry = createServer((request, response) => {
  const manifest = (version) => ({ name: "greeter", version, dist: { tarball: `${registryUrl}/${version}.tgz` } });
  const version = /^\/(.+)\.tgz/.exec(request.url)?.[1];
  const versions = { "1.0.0": manifest("1.0.0"), "1.1.0": manifest("1.1.0") };
  if (!version) return response.end(JSON.stringify({ name: "greeter", "dist-tags": { latest: "1.1.0" }, versions }));
  const files = {
    "package/package.json": JSON.stringify(manifest(version)),
    "package/index.js": `exports.${version === "1.0.0" ? "hello" : "greet"} = () => "hi";`,
  };
  response.end(execFileSync("tar", ["-cz", "package"], { cwd: initRepo(scratchFolder(), files) }));
});

const logs = createServer((request, response) => response.end(github.logOf(request.url.slice(1))));

beforeAll(async () => {
  [github, registryUrl] = await Promise.all([startGitHub(scratchFolder()), listen(registry)]);
  const recipes = RECIPES.map((name) =>
    parse(readFileSync(new URL(`../../examples/recipes/${name}.yaml`, import.meta.url), "utf8")),
  );
  const config = {
    automations: Object.assign({}, ...recipes.map((recipe) => recipe.automations)),
    forges: { github: { url: github.url, tokenEnv: "FORGE_TOKEN", webhookSecretEnv: "WEBHOOK_SECRET" } },
    model: "completions/coder",
    providers: { completions: { models: { coder: { price: { input: 1, output: 2 } } } } },
    // With these the sandbox asks the proxy for loopback addresses too.
    defaults: { env: { NO_PROXY: "none", no_proxy: "none" }, sandbox: { allowHosts: [new URL(registryUrl).host] } },
  };
  app = await startApp({ config, env: { FORGE_TOKEN: GITHUB_TOKEN, WEBHOOK_SECRET } });
  github.logsUrl = await listen(logs);
  github.hookUrl = `${app.url}/v1/webhooks/github`;
  automations = new AutomationsClient(app.client);
});
afterAll(() => Promise.all([app.stop(), github.stop(), close(registry), close(logs)]));

const script = (...steps) => app.model.script(steps, { id: "coder" }).requests;
const fallDue = (name) =>
  sql(
    app.env.DATABASE_URL,
    "UPDATE pullwright.automations SET next_due = date_trunc('milliseconds', now()) WHERE name = $1",
    [name],
  );
const settled = ({ items }) => Promise.all(items.map(({ id }) => app.settled(id)));

/** The automation's jobs once it has `count`, oldest first. */
async function jobsOf(name, count) {
  await expect.poll(async () => (await automations.history(name)).items.length, { timeout: 30_000 }).toBe(count);
  return (await settled(await automations.history(name))).reverse();
}

function nodeProject(version, main) {
  const manifest = { name: "app", dependencies: { greeter: `^${version}` } };
  const packages = { "": manifest, "node_modules/greeter": { version, resolved: `${registryUrl}/${version}.tgz` } };
  return {
    "package.json": JSON.stringify({ ...manifest, scripts: { test: "node main.js" } }),
    "package-lock.json": JSON.stringify({ name: "app", lockfileVersion: 3, packages }),
    ".npmrc": `registry=${registryUrl}\naudit=false\nupdate-notifier=false\n`,
    ".gitignore": "node_modules\n",
    "main.js": main,
  };
}

test("weekly dependency updates call a model only where the update breaks something", async () => {
  github.addRepo("acme/breaks", nodeProject("1.0.0", "require('greeter').hello();\n"));
  github.addRepo("acme/current", nodeProject("1.1.0", "require('greeter').greet();\n"));
  github.addRepo("acme/legacy", nodeProject("1.0.0", "new Buffer(1);\n"));
  const requests = script(bash("sed -i s/hello/greet/ main.js"), say("Follow the renaming in greeter"));
  await fallDue("weekly-deps");
  const [breaks, current] = await jobsOf("weekly-deps", 2);
  expect(breaks).toMatchObject({ repo: "acme/breaks", outcome: "pr_opened", trigger: { kind: "schedule" } });
  expect(changedFiles(github.folderOf("acme/breaks"), breaks.change.commit)).toEqual([
    "main.js",
    "package-lock.json",
    "package.json",
  ]);
  expect(current).toMatchObject({ repo: "acme/current", outcome: "nothing_to_do" });
  expect(requests).toHaveLength(2);
  expect(JSON.stringify(requests[0].body)).toMatch(/greeter +1\.0\.0 +1\.1\.0.*hello is not a function/);
}, 180_000);

test("a migration is tried on a few repositories, run on the rest, and approved in bulk", async () => {
  const old = { "a.js": 'new Buffer("a");\n', "b.js": 'new Buffer("b");\n', ...SOUND };
  for (const repo of ["acme/a-old", "acme/b-old"]) github.addRepo(repo, old);
  const migrate = (files) => [bash(`sed -i 's/new Buffer(/Buffer.from(/' ${files}`), say("Use Buffer.from")];
  // The first time it misses a file, which the tests would not show.
  const requests = script(...migrate("a.js"), ...migrate("b.js"), ...migrate("a.js b.js"));

  const [trial] = await settled(await automations.run("buffer-from", { first: 1 }));
  expect(trial).toMatchObject({ repo: "acme/a-old", status: "awaiting_approval", change: { files: 2 } });
  expect(requests[0].lastText).toContain('b.js:1:new Buffer("b")');
  const rest = await settled(await automations.run("buffer-from"));
  expect(rest.map(({ repo, outcome, status }) => `${repo} ${outcome ?? status}`)).toEqual([
    ...["acme/a-old overlap", "acme/b-old awaiting_approval"],
    ...["acme/breaks nothing_to_do", "acme/current nothing_to_do"],
  ]);
  await settled(await automations.approve("buffer-from"));
  const { repos } = await automations.status("buffer-from");
  expect(repos.map(({ job }) => job.pullRequest?.state)).toEqual(["open", "open", undefined, undefined]);
  expect(git(github.folderOf("acme/b-old"), "show", "pullwright/buffer-from:b.js")).toBe('Buffer.from("b");');
  expect(requests).toHaveLength(6);
}, 180_000);

test("a failed build is mended", async () => {
  github.addRepo("acme/api", BUGGY);
  const requests = script(bash(FIX), say("Add the two numbers"));
  await github.finishRun("acme/api", { branch: "main", log: "Error: the sum is off in CI" });
  expect(await jobsOf("fix-main", 1)).toMatchObject([
    { outcome: "pr_opened", change: { branch: expect.stringMatching(/^pullwright\/fix-main-main/) } },
  ]);
  expect(requests[0].lastText).toContain("the sum is off in CI");
});

test("an issue becomes a pull request, by its label or when asked", async () => {
  github.addRepo("acme/web", BUGGY);
  const [first, second] = ["The sum is wrong", "It is not documented"].map((title) =>
    github.openIssue("acme/web", title, "Try 2 and 3."),
  );
  const requests = script(
    bash(FIX),
    say("Add the two numbers"),
    bash(`${FIX}; echo Adds. > README.md`),
    say("Document the sum"),
  );
  await github.label("acme/web", first, "pullwright");
  await jobsOf("fix-issues", 1);
  await settled(await automations.run("fix-issues", { repo: "acme/web", issue: second }));
  expect(github.pullsOf("acme/web")).toMatchObject(
    [first, second].map((issue) => ({
      head: { ref: `pullwright/fix-issues-${issue}` },
      body: expect.stringContaining(`Closes #${issue}`),
    })),
  );
  expect([requests[0].lastText, requests[2].lastText]).toEqual([
    expect.stringContaining("The sum is wrong"),
    expect.stringContaining("It is not documented"),
  ]);
  await expect(automations.run("fix-issues", { repo: "acme/web", issue: 99 })).rejects.toThrow("has no issue 99");
});

test("a schedule with no `if` calls no model while its pull request is up to date", async () => {
  github.addRepo("acme/routine", BUGGY);
  const requests = script(bash(FIX), say("Add the two numbers"));
  await automations.put("routine", {
    repos: ["acme/routine"],
    task: "Fix the sum.",
    on: { schedule: { cron: "0 0 1 1 *" } },
  });
  const [opened] = await fallDue("routine").then(() => jobsOf("routine", 1));
  const [, spared] = await fallDue("routine").then(() => jobsOf("routine", 2));
  expect(spared).toMatchObject({
    outcome: "nothing_to_do",
    reason: expect.stringContaining(opened.pullRequest.url),
    sandbox: null,
  });
  expect(requests).toHaveLength(2);
});
