import { chmodSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { SANDBOX_DEFAULTS } from "../../src/domain/sandbox.ts";
import { BubblewrapBackend } from "../../src/sandbox/bubblewrap/backend.ts";
import { Sandbox } from "../../src/sandbox/sandbox.ts";
import { scratchFolder } from "../support/scratch.ts";

test("toolchains under the user's home are mounted without the credentials beside them", async () => {
  const home = scratchFolder();
  const files = {
    ".nvm/versions/node/v1/bin/pnpm": "#!/bin/sh\necho pnpm",
    ".nvm/versions/node/v1/lib/index.js": "",
    ".nvm/versions/node/v1/etc/npmrc": "SECRET",
    ".cargo/bin/cargo": "#!/bin/sh\necho cargo",
    ".cargo/bin/rustup": "",
    ".cargo/credentials.toml": "SECRET",
    ".local/bin/uv": "#!/bin/sh\necho uv",
    ".local/bin/deploy": "SECRET",
    ".local/lib/notes": "SECRET",
    "tools/rg": "#!/bin/sh\necho rg",
    ".ssh/id_rsa": "SECRET",
    ".npmrc": "SECRET",
  };
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(home, path)), { recursive: true });
    writeFileSync(join(home, path), content);
    chmodSync(join(home, path), 0o755);
  }
  symlinkSync(join(home, "tools/rg"), join(home, ".local/bin/rg"));
  const path = [".nvm/versions/node/v1/bin", ".cargo/bin", ".local/bin"].map((folder) => join(home, folder));
  vi.stubEnv("HOME", home);
  vi.stubEnv("PATH", [...path, "/usr/bin:/bin:/usr/local/bin"].join(":"));
  onTestFinished(() => vi.unstubAllEnvs());

  const backend = await BubblewrapBackend.open(join(home, ".local/share/pullwright"));
  const sandbox = await Sandbox.start(backend, {
    ...{ owner: { jobId: "toolchains", attempt: 1 }, mode: "workspace-write", cwd: "/workspace", env: {} },
    ...{ image: await backend.image(), resources: SANDBOX_DEFAULTS, signal: new AbortController().signal },
    egress: { policy: { anyPublicHost: false, hosts: [], operatorHosts: [] }, onRefusal() {} },
  });
  onTestFinished(() => sandbox.destroy());
  const { output } = await sandbox.exec(`pnpm; cargo; uv; rg; grep -rls SECRET ${home}`, { timeoutMs: 60_000 });
  expect(output).toBe("pnpm\ncargo\nuv\nrg\n");
});
