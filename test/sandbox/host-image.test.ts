import { chmodSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { BubblewrapBackend } from "../../src/sandbox/bubblewrap/backend.ts";
import { startEmptySandbox } from "../support/sandbox.ts";
import { scratchFolder } from "../support/scratch.ts";

test("toolchains under the user's home, also behind a link or a wrapper, are mounted without the credentials beside them", async () => {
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
    ".local/bin/cc": `#!/bin/sh\nexec ${home}/gcc/bin/gcc --sysroot=/ "$@"\n`,
    "gcc/bin/gcc": `#!/bin/sh\ncat ${home}/gcc/lib/name`,
    "gcc/lib/name": "gcc\n",
    ".pyenv/shims/python3": '#!/bin/sh\nexec "$PYENV_ROOT/versions/3/bin/python3"',
    ".pyenv/versions/.keep": "",
    "python/bin/python3": `#!/bin/sh\ncat ${home}/python/lib/name`,
    "python/lib/name": "python\n",
    ".ssh/id_rsa": "SECRET",
    ".npmrc": "SECRET",
  };
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(home, path)), { recursive: true });
    writeFileSync(join(home, path), content);
    chmodSync(join(home, path), 0o755);
  }
  symlinkSync(join(home, "tools/rg"), join(home, ".local/bin/rg"));
  symlinkSync(join(home, "python"), join(home, ".pyenv/versions/3"));
  const path = [".pyenv/shims", ".nvm/versions/node/v1/bin", ".cargo/bin", ".local/bin"].map((folder) =>
    join(home, folder),
  );
  vi.stubEnv("HOME", home);
  vi.stubEnv("PATH", [...path, "/usr/bin:/bin:/usr/local/bin"].join(":"));
  onTestFinished(() => vi.unstubAllEnvs());

  const backend = await BubblewrapBackend.open(join(home, ".local/share/pullwright"));
  const sandbox = await startEmptySandbox(backend, await backend.image());
  onTestFinished(() => sandbox.destroy());
  const { output } = await sandbox.exec(`pnpm; cargo; uv; rg; cc; python3; grep -rls SECRET ${home}`, {
    timeoutMs: 60_000,
  });
  expect(output).toBe("pnpm\ncargo\nuv\nrg\ngcc\npython\n");
});
