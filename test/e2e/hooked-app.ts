// Importing this gives a test file one app, to which a stand-in GitHub sends its webhooks.
import { createServer } from "node:http";
import { afterAll, afterEach, beforeAll, expect } from "vitest";
import { ForgesClient } from "../../src/client/forges.ts";
import { startApp } from "../support/app.ts";
import { WEBHOOK_SECRET } from "../support/forge-model.ts";
import { GITHUB_TOKEN, startGitHub } from "../support/github.ts";
import { BUGGY, FIX } from "../support/repos.ts";
import { scratchFolder } from "../support/scratch.ts";
import { bash, say } from "../support/scripted-model.ts";
import { close, listen } from "../support/servers.ts";

export const QUICKLY = { interval: 100 };
export const FIXING = [bash(FIX), say("Add the two numbers\n\nThe sign was wrong.")];
const logs = createServer((request, response) => response.end(github.logOf(request.url.slice(1))));
export let app;
export let github;
export let forges;
let count = 0;

beforeAll(async () => {
  github = await startGitHub(scratchFolder());
  github.logsUrl = await listen(logs);
  const common = { repos: ["acme/*"], model: "completions/events" };
  const automations = {
    fix: {
      ...common,
      task: "Resolve this issue.",
      on: { label: "pullwright", command: "/pullwright" },
      pullRequest: { maxFollowUps: 2 },
    },
    build: {
      ...common,
      task: "Make the build pass.",
      on: { ciFailed: { branches: ["main"], workflows: ["CI", "Lint"], checks: { Lint: "lint" } } },
    },
    alerts: { ...common, repos: ["acme/alerted"], task: "Fix this error.", on: { hook: "errors" } },
    recorded: {
      ...common,
      repos: ["Codertocat/*", "octo-org/*"],
      task: "Nothing.",
      on: { label: "bug", command: "/bug" },
    },
  };
  app = await startApp({
    config: {
      forges: { github: { url: github.url, tokenEnv: "FORGE_TOKEN", webhookSecretEnv: "HOOK_SECRET" } },
      webhooks: {
        maxRunsPerThread: 2,
        pollMinutes: 1440,
        hooks: { errors: { secretEnv: "HOOK_SECRET", signatureHeader: "X-Signature", groupBy: "error.id" } },
      },
      defaults: { gate: { repairRounds: 0, checks: [{ name: "lint", run: "true" }] } },
      automations,
    },
    env: { FORGE_TOKEN: GITHUB_TOKEN, HOOK_SECRET: WEBHOOK_SECRET },
  });
  github.hookUrl = `${app.url}/v1/webhooks/github`;
  forges = new ForgesClient(app.client);
});
afterEach(() => github.faults.splice(0));
afterAll(() => Promise.all([app.stop(), github.stop(), close(logs)]));

export const script = (steps) => app.model.script(steps, { id: "events" }).requests;
export const jobsOn = async (repo) => (await app.client.jobs({ repo })).items;

export function newIssue(files = BUGGY) {
  const repo = `acme/hooked-${++count}`;
  return {
    repo,
    work: github.addRepo(repo, files),
    issue: { kind: "issue", number: github.openIssue(repo, "Wrong sum", "It subtracts.") },
  };
}

export async function fateOf(sending) {
  const { id } = await sending;
  const read = async () => (await forges.deliveries({ id })).items[0];
  await expect.poll(async () => (await read()).fate, QUICKLY).not.toBe("pending");
  return read();
}

export async function reasonOf(sending) {
  const { fate, reason } = await fateOf(sending);
  expect(fate, reason).toBe("ignored");
  return reason;
}

export async function jobOf(sending) {
  const { fate, reason, jobs } = await fateOf(sending);
  expect(fate, reason).toBe("started");
  return app.settled(jobs[0]);
}
