import { describe } from "vitest";
import { BubblewrapBackend } from "../../src/sandbox/bubblewrap/backend.ts";
import { sandboxContract } from "./contract.ts";

describe("bubblewrap", () => sandboxContract(async (home) => ({ backend: await BubblewrapBackend.open(home) })));

describe("bubblewrap with no overlay and no cgroup", () =>
  sandboxContract((home) => ({ backend: new BubblewrapBackend(home, { overlay: false, cgroup: false }) })));
