import { describe } from "vitest";
import { SandboxConfig } from "../../src/domain/sandbox.ts";
import { DockerBackend } from "../../src/sandbox/docker/backend.ts";
import { HAS_DOCKER, TEST_IMAGE } from "../support/deployment.ts";
import { sandboxContract } from "./contract.ts";

describe.skipIf(!HAS_DOCKER)("Docker", () =>
  sandboxContract(async () => ({
    backend: await DockerBackend.open(SandboxConfig.parse({ baseImage: TEST_IMAGE })),
    imageName: TEST_IMAGE,
  })),
);
