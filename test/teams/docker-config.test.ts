import { createHash } from "node:crypto";
import { chmodSync } from "node:fs";
import { createServer } from "node:http";
import Docker from "dockerode";
import { expect, onTestFinished, test, vi } from "vitest";
import { credentialsFor, engineOptions } from "../../src/sandbox/docker/cli-config.ts";
import { pullIfMissing } from "../../src/sandbox/docker/engine.ts";
import { initRepo } from "../support/repos.ts";
import { scratchFolder } from "../support/scratch.ts";
import { close, listen } from "../support/servers.ts";

const context = (name, Host) => ({
  [`contexts/meta/${createHash("sha256").update(name).digest("hex")}/meta.json`]: JSON.stringify({
    Endpoints: { docker: { Host } },
  }),
});
const DEFAULT_SERVER = "https://index.hub.test/v1/";
const DOCKER_CONFIG = initRepo(scratchFolder(), {
  "config.json": JSON.stringify({
    currentContext: "colima",
    auths: { "images.test": { auth: btoa("ann:pass:word") }, [DEFAULT_SERVER]: { auth: btoa("hub:secret") } },
    credHelpers: { "cloud.test": "fake" },
  }),
  ...context("colima", "unix:///colima/docker.sock"),
  ...context("remote", "tcp://engine.test:2375"),
  "docker-credential-fake": '#!/bin/sh\necho "{\\"Username\\": \\"$(cat)\\", \\"Secret\\": \\"short-lived\\"}"',
});
chmodSync(`${DOCKER_CONFIG}/docker-credential-fake`, 0o755);

test("the engine is found in the Docker CLI's order", () => {
  const podman = "/run/user/1/podman/podman.sock";
  const find = (env) =>
    engineOptions({ DOCKER_CONFIG, XDG_RUNTIME_DIR: "/run/user/1", ...env }, (path) => path === podman);
  expect(find({ DOCKER_HOST: "unix:///mine.sock" })).toBeUndefined();
  expect(find({})).toEqual({ socketPath: "/colima/docker.sock" });
  expect(find({ DOCKER_CONTEXT: "remote" })).toMatchObject({ protocol: "http", host: "engine.test", port: "2375" });
  expect(find({ DOCKER_CONTEXT: "default" })).toEqual({ socketPath: podman });
  expect(() => find({ DOCKER_CONTEXT: "gone" })).toThrow('context "gone" does not exist');
});

test.each([
  ["images.test/team/app:1", "ann", "pass:word"],
  ["team/app", "hub", "secret"],
  ["hub.test/team/app", "hub", "secret"],
  ["cloud.test/app", "cloud.test", "short-lived"],
  ["other.test/images.test/app", undefined, undefined],
])("%s is pulled as %s", async (image, username, password) => {
  const found = await credentialsFor(
    { DOCKER_CONFIG, PATH: `${DOCKER_CONFIG}:${process.env.PATH}` },
    image,
    DEFAULT_SERVER,
  );
  expect([found?.username, found?.password]).toEqual([username, password]);
});

test("a pull carries the credential to the engine", async () => {
  let sent;
  const engine = createServer(({ url, headers }, response) => {
    if (url.includes("/images/create")) sent = JSON.parse(Buffer.from(headers["x-registry-auth"], "base64"));
    response.writeHead(sent || url.includes("/info") ? 200 : 404).end("{}");
  });
  const { port } = new URL(await listen(engine));
  onTestFinished(() => close(engine).finally(vi.unstubAllEnvs));
  vi.stubEnv("DOCKER_CONFIG", DOCKER_CONFIG);
  await pullIfMissing(new Docker({ host: "127.0.0.1", port, socketPath: undefined }), "images.test/app:1", () => {});
  expect(sent).toEqual({ serveraddress: "images.test", username: "ann", password: "pass:word" });
});
