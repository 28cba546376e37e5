import { createHmac } from "node:crypto";
import { expect, test } from "vitest";
import { ForgeConfig } from "../../src/domain/forge.ts";
import { parseInput } from "../../src/domain/parse.ts";
import { readWebhook } from "../../src/forge/webhooks/read.ts";
import { WEBHOOK_SECRET } from "../support/forge-model.ts";
import { hmac, recordedWebhooks } from "../support/github-webhooks.ts";

const read = (kind, headers, body, secret = WEBHOOK_SECRET) =>
  readWebhook(kind, secret, (name) => headers[name], Buffer.from(body));
const fromGitHub = (event, body) =>
  read("github", { "x-github-event": event, "x-hub-signature-256": `sha256=${hmac(body)}` }, body);

test("none of GitHub's recorded payloads lacks a field that we read", () => {
  const events = recordedWebhooks().flatMap(({ name, examples }) =>
    examples.map((payload) => fromGitHub(name, JSON.stringify(payload)).event),
  );
  expect(events.filter(({ reason }) => reason?.includes("usable"))).toEqual([]);
  expect(new Set(events.map(({ kind }) => kind))).toEqual(
    new Set(["ignored", "label", "comment", "review", "pull", "push", "ci"]),
  );
});

test("reads a form, and names what a payload lacks", () => {
  const push = JSON.stringify({ ref: "refs/heads/a b", repository: { full_name: "a/b" } });
  expect(fromGitHub("push", String(new URLSearchParams({ payload: push }))).event).toMatchObject({
    kind: "push",
    branch: "a b",
  });
  expect(fromGitHub("issues", '{"action":"labeled"}').event.reason).toContain('"issue"');
  expect(fromGitHub("constructor", "null").event.kind).toBe("ignored");
  expect(() => fromGitHub("push", "<xml/>")).toThrow("not JSON");
});

test("each forge's own proof is needed", () => {
  const key = Buffer.from("a signing key");
  const signingToken = `whsec_${key.toString("base64")}`;
  const signature = `v1,${createHmac("sha256", key).update("id.1.{}").digest("base64")}`;
  const names = {
    "x-github-event": "x",
    "x-gitea-event": "x",
    "x-gitlab-event": "x",
    "webhook-id": "id",
    "webhook-timestamp": "1",
  };
  const cases = [
    ["github", "x-hub-signature-256", `sha256=${hmac("{}")}`],
    ["gitea", "x-gitea-signature", hmac("{}")],
    ["gitlab", "x-gitlab-token", WEBHOOK_SECRET],
    ["gitlab", "webhook-signature", `v1,other ${signature}`, signingToken],
  ];
  for (const [kind, header, proof, secret] of cases) {
    const accepted = [proof, `${proof}0`, "", undefined].map(
      (value) => read(kind, { ...names, [header]: value }, "{}", secret) !== undefined,
    );
    expect(accepted, header).toEqual([true, false, false, false]);
  }
});

test("a forge of another kind is never given GitHub's address", () => {
  expect(ForgeConfig.parse({ kind: "gitlab" }).url).toBe("https://gitlab.com");
  expect(() => parseInput(ForgeConfig, { kind: "gitea" })).toThrow("url: is required");
});
