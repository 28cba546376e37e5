import Docker from "dockerode";
import { describe, expect, onTestFinished, test } from "vitest";
import { SandboxConfig } from "../../src/domain/sandbox.ts";
import { DockerBackend } from "../../src/sandbox/docker/backend.ts";
import { GUEST_NODE } from "../../src/sandbox/layout.ts";
import { HAS_DOCKER, TEST_IMAGE } from "../support/deployment.ts";
import { startEmptySandbox } from "../support/sandbox.ts";
import { sandboxContract } from "./contract.ts";

describe.skipIf(!HAS_DOCKER)("Docker", () =>
  sandboxContract(async () => ({
    backend: await DockerBackend.open(SandboxConfig.parse({ baseImage: TEST_IMAGE })),
    imageName: TEST_IMAGE,
  })),
);

test.skipIf(!HAS_DOCKER)("an image with neither Node nor the library that it needs serves all the same", async () => {
  const docker = new Docker();
  const Cmd = ["sh", "-c", "rm /usr/local/bin/node /usr/lib/*/libatomic.so*"];
  const slimming = await docker.createContainer({ Image: TEST_IMAGE, Cmd, HostConfig: { NetworkMode: "none" } });
  onTestFinished(() => slimming.remove());
  await slimming.start();
  expect((await slimming.wait()).StatusCode).toBe(0);
  const { Id } = await slimming.commit();
  onTestFinished(() => docker.getImage(Id).remove());

  const backend = await DockerBackend.open(SandboxConfig.parse({ baseImage: TEST_IMAGE }));
  const { signal } = new AbortController();
  const sandbox = await startEmptySandbox(backend, await backend.image(Id, () => {}, signal));
  onTestFinished(() => sandbox.destroy());
  expect(String(await sandbox.capture(`${GUEST_NODE} -p 1+1`))).toBe("2\n");
});
