import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { homedir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { SANDBOX_DEFAULTS } from "../../src/domain/sandbox.ts";
import { Sandbox } from "../../src/sandbox/sandbox.ts";
import { scratchFolder } from "../support/scratch.ts";
import { close, listen } from "../support/servers.ts";

const CLOSED = { anyPublicHost: false, hosts: [], operatorHosts: [] };

/** Looks from the host, so a sandbox cannot hide anything. */
export function processesWith(marker) {
  const commandLine = (pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, "utf8");
    } catch {
      return "";
    }
  };
  return readdirSync("/proc").filter((pid) => /^\d+$/.test(pid) && commandLine(pid).includes(marker));
}

/** What every backend must do. `open(home)` gives the backend and the name of the image to use. */
export function sandboxContract(open) {
  const home = scratchFolder();
  let backend;
  let image;
  let shared;

  function start({ policy = CLOSED, refusals = [], resources, ...spec } = {}) {
    return Sandbox.start(backend, {
      ...{ owner: { jobId: "contract", attempt: 1 }, image, mode: "workspace-write", cwd: "/workspace", env: {} },
      resources: { ...SANDBOX_DEFAULTS, ...resources },
      egress: { policy, onRefusal: (refused) => refusals.push(refused) },
      signal: new AbortController().signal,
      ...spec,
    });
  }
  async function own(spec) {
    const sandbox = await start(spec);
    onTestFinished(() => sandbox.destroy());
    return sandbox;
  }
  const exec = (command, sandbox = shared, options = {}) => sandbox.exec(command, { timeoutMs: 60_000, ...options });
  const output = async (command, sandbox) => (await exec(command, sandbox)).output.trim();
  const writable = (paths, sandbox) =>
    output(`for p in ${paths}; do touch $p/x 2>/dev/null && echo -n "$p "; done`, sandbox);
  async function snapshotOf(command) {
    const sandbox = await own();
    await exec(command, sandbox);
    const { id } = await sandbox.snapshot();
    await sandbox.destroy();
    onTestFinished(() => backend.removeSnapshot(id));
    return id;
  }
  /** Guards the tests that signal processes by name or all at once. */
  async function ownWithPidNamespace() {
    const sandbox = await own();
    const namespace = await output("readlink /proc/self/ns/pid", sandbox);
    expect(namespace).toMatch(/^pid:\[\d+\]$/);
    expect(namespace).not.toBe(readlinkSync("/proc/self/ns/pid"));
    return sandbox;
  }

  beforeAll(async () => {
    process.env.CONTRACT_SECRET = "a-secret-of-the-worker";
    const opened = await open(home);
    backend = opened.backend;
    image = await backend.image(opened.imageName, () => {}, new AbortController().signal);
    shared = await start();
  }, 900_000);
  afterAll(() => shared?.destroy());

  describe("commands", () => {
    test("give their output in order, and their exit code", async () => {
      expect(await exec("echo a; echo b >&2; echo c > /dev/stderr; echo d; exit 3")).toMatchObject({
        output: "a\nb\nc\nd\n",
        exitCode: 3,
      });
    });

    test("get end of input and no pager", async () => {
      expect(await output("cat; read x; echo $? $PAGER $GIT_EDITOR; tty")).toBe("1 cat true\nnot a tty");
    });

    test("carry bytes exactly, in both directions", async () => {
      const input = Buffer.alloc(12_000_000, Buffer.from(Array.from({ length: 251 }, (_, byte) => byte)));
      expect((await shared.capture("cat", { input })).equals(input)).toBe(true);
    });

    test("may end without reading their input", async () => {
      expect(String(await shared.capture("echo early", { input: Buffer.alloc(30_000_000) }))).toBe("early\n");
    });

    test("past their time limit end with their whole group", async () => {
      expect(await exec("sleep 99871 & sleep 99871", shared, { timeoutMs: 300 })).toMatchObject({
        timedOut: true,
        exitCode: null,
      });
      await expect.poll(() => output("pgrep -cx sleep")).toBe("0");
    });

    test("end when their signal aborts", async () => {
      await expect(exec("sleep 99872", shared, { signal: AbortSignal.timeout(300) })).rejects.toThrow();
      await expect.poll(() => output("pgrep -cx sleep")).toBe("0");
    });

    test("return at once after starting a server, which lives on and may write", async () => {
      const sandbox = await own();
      expect(
        await output("(while sleep 0.01; do [ -e go ] && echo tick && echo >> ticks; done) & echo started", sandbox),
      ).toBe("started");
      await exec("touch go", sandbox);
      await expect.poll(async () => Number(await output("wc -l < ticks", sandbox))).toBeGreaterThan(5);
    });

    test("with 100 MB of output give both ends and the way to the rest", async () => {
      const { output: text } = await exec("echo first; head -c 100000000 /dev/zero | tr '\\0' x; echo last", shared, {
        keepBytes: 400,
      });
      expect(text).toMatch(/^first\nx{94}\n\[99999611 bytes left out; .* in (\S+)\]\nx{295}last\n$/);
      expect(await output(`f=${/ in (\S+)\]/.exec(text)[1]}; head -1 $f; rm $f`)).toBe("first");
    });

    test("with NUL, invalid UTF-8 or a cut emoji give text that can be stored", async () => {
      const { output: text } = await exec("printf 'a\\0\\377b'; yes 😀 | head -999 | tr -d '\\n'", shared, {
        keepBytes: 41,
      });
      expect(text.startsWith("a\uFFFD\uFFFDb")).toBe(true);
      expect(text.isWellFormed()).toBe(true);
    });

    test("that cannot start say why", async () => {
      expect(await exec("true", shared, { cwd: "/absent" })).toMatchObject({
        exitCode: 126,
        output: expect.stringContaining("/absent"),
      });
      expect(await exec("echo \0")).toMatchObject({ exitCode: 126 });
    });

    test("can be spoken to while they run", async () => {
      const { stdin, stdout, exit } = await shared.spawn("while read line; do echo got $line; done");
      stdin.write("one\n");
      expect(String((await once(stdout, "data"))[0])).toBe("got one\n");
      stdin.end();
      expect((await exit).exitCode).toBe(0);
    });

    test("leave no zombies", async () => {
      await exec("for i in 1 2 3; do (true &) ; done; sleep 0.1");
      await expect.poll(() => output("ps -eo stat | grep -c Z")).toBe("0");
    });

    test("do not end the sandbox with pkill or kill -9 -1", async () => {
      const sandbox = await ownWithPidNamespace();
      expect(await output("echo kept > file; pkill node; pkill -f node; echo alive", sandbox)).not.toContain("stopped");
      for (let round = 0; round < 3; round++) {
        await exec("kill -9 -1; sleep 0.2", sandbox);
        expect(await output("cat file", sandbox)).toBe("kept");
      }
    });
  });

  describe("isolation", () => {
    test("hides the worker's environment and folders", async () => {
      writeFileSync(join(home, "token"), "a-secret-of-the-worker");
      expect(await output("env; cat /proc/*/environ /proc/*/cmdline 2>/dev/null | tr '\\0' ' '")).not.toContain(
        "a-secret-of-the-worker",
      );
      const inHome = readdirSync(homedir(), { withFileTypes: true }).flatMap((entry) =>
        entry.isFile() ? join(homedir(), entry.name) : [],
      );
      const paths = [join(home, "token"), import.meta.filename, "/etc/shadow", ...inHome];
      expect(
        await output(`for p in ${paths.map((path) => `'${path}'`).join(" ")}; do [ -r "$p" ] && echo $p; done`),
      ).toBe("");
    });

    test("gives no capability and no way to gain one", async () => {
      expect(await output("grep -E '^(CapEff|CapPrm|NoNewPrivs)' /proc/self/status | cut -f2 | xargs; id -un")).toBe(
        "0000000000000000 0000000000000000 1\nagent",
      );
    });

    test("lets workspace-write write only the workspace, /tmp and its home", async () => {
      const name = randomUUID();
      expect(await writable("/workspace /tmp ~ / /usr /usr/bin /etc /var/tmp /opt/pullwright /home")).toBe(
        "/workspace /tmp /home/agent",
      );
      await exec(`touch /tmp/${name}`);
      expect(existsSync(`/tmp/${name}`)).toBe(false);
    });

    test("lets read-only write only /tmp and its home", async () => {
      const snapshot = await snapshotOf("echo kept > file");
      const sandbox = await own({ snapshot, mode: "read-only" });
      expect(await writable("/workspace /tmp ~ /usr", sandbox)).toBe("/tmp /home/agent");
      expect(await output("{ chmod u+w . file; echo changed > file; } 2>/dev/null; cat file", sandbox)).toBe("kept");
      await sandbox.destroy();
    });

    test("makes danger-full-access root inside, and still shows it nothing of the host", async () => {
      const sandbox = await own({ mode: "danger-full-access" });
      expect(await output(`id -u; touch /workspace/x; ls ${home} 2>/dev/null`, sandbox)).toBe("0");
    });

    test("ends every process with the sandbox", async () => {
      const sandbox = await own();
      const marker = `9${Date.now()}`;
      await exec(`setsid nohup sleep ${marker} >/dev/null 2>&1 &`, sandbox);
      await expect.poll(() => output(`pgrep -cx sleep`, sandbox)).toBe("1");
      await sandbox.destroy();
      expect(processesWith(marker)).toEqual([]);
      await expect(exec("true", sandbox)).rejects.toThrow();
    });

    test("starts each sandbox of a snapshot from the same files", async () => {
      const snapshot = await snapshotOf("echo 1 > a; echo 2 > ~/b");
      const [first, second] = [await own({ snapshot }), await own({ snapshot })];
      expect(await output("cat a ~/b; rm a; echo 3 > ~/b", first)).toBe("1\n2");
      expect(await output("cat a ~/b", second)).toBe("1\n2");
      await Promise.all([first.destroy(), second.destroy()]);
    });
  });

  describe("limits", () => {
    test("on memory end the command, not the sandbox", async () => {
      const sandbox = await own({ resources: { memoryMb: 200 } });
      const hog = `node -e 'const all = []; for (let i = 0; i < 12; i++) all.push(Buffer.alloc(50e6, 1)); setTimeout(() => all.pop(), 30000)'`;
      expect(await exec(`${hog} || exit 137`, sandbox)).toMatchObject({ exitCode: 137, timedOut: false });
      expect(await output("echo alive", sandbox)).toBe("alive");
    });

    test("on processes stop a command that starts too many", async () => {
      const sandbox = await own({ resources: { processes: 40 } });
      const result = await exec("sh -c 'for i in $(seq 100); do sleep 20 & done; wait; echo finished'", sandbox);
      expect(result.output).not.toContain("finished");
    });

    test("on disk end the job", async () => {
      const sandbox = await own({ resources: { diskMb: 16 } });
      const filling = exec("for f in a b c; do head -c 10000000 /dev/urandom > $f; done; sleep 60", sandbox);
      await expect(filling).rejects.toMatchObject({
        outcome: "limit_reached",
        message: expect.stringContaining("sandbox.diskMb"),
      });
    });
  });

  describe("network", () => {
    const hits = [];
    const server = createServer((request, response) => {
      hits.push(request.url);
      response.end(request.url === "/large" ? Buffer.alloc(20_000_000) : `hello from ${request.headers.host}`);
    });
    let url;
    const viaProxy = (flags, path) => `curl -sS --noproxy '' ${flags} ${url}${path}`;
    beforeAll(async () => {
      url = await listen(server);
    });
    afterAll(() => close(server));

    test("has no device but loopback, which is not the host's", async () => {
      expect(
        await output("tail -n +3 /proc/net/dev | awk '$2 + $10 > 0 && $1 != \"lo:\"' | wc -l; wc -l < /proc/net/route"),
      ).toMatch(/^0\n[01]$/);
      expect((await exec(`curl -sS ${url}/direct`)).exitCode).toBe(7);
      expect(hits).not.toContain("/direct");
    });

    test("refuses a host that is not allowed, and says what would allow it", async () => {
      const refusals = [];
      const sandbox = await own({ refusals });
      expect(await output(viaProxy("", "/refused"), sandbox)).toContain("may not reach");
      expect(await output(viaProxy("--proxytunnel", "/refused"), sandbox)).toContain("403");
      expect(refusals[0]).toEqual({
        host: new URL(url).host,
        fix: `sandbox: { allowHosts: ["${new URL(url).host}"] }`,
      });
      expect(hits).not.toContain("/refused");
    });

    test("refuses a private address that only the job allows, by address or by name", async () => {
      const sandbox = await own({
        policy: { anyPublicHost: true, hosts: ["127.0.0.1", "localhost"], operatorHosts: [] },
      });
      expect(await output(viaProxy("", "/private"), sandbox)).toContain("may not reach");
      expect(await output(viaProxy("", "/private").replace("127.0.0.1", "localhost"), sandbox)).toContain(
        "may not reach",
      );
      expect(hits).not.toContain("/private");
    });

    test("reaches a host that the operator names, plainly and through tunnels", async () => {
      const { host } = new URL(url);
      const sandbox = await own({ policy: { anyPublicHost: false, hosts: [host], operatorHosts: [host] } });
      expect(await output(viaProxy("-H 'Host: elsewhere.test'", "/"), sandbox)).toBe(`hello from ${host}`);
      expect(await output(`${viaProxy("--proxytunnel", "/large")} | wc -c`, sandbox)).toBe("20000000");
      expect(
        await output(
          `${viaProxy("--proxytunnel --no-progress-meter -Z -H 'Connection: close'", "/[1-1200]")} | grep -o hello | wc -l`,
          sandbox,
        ),
      ).toBe("1200");
      expect([...sandbox.egress.reached]).toEqual(["127.0.0.1"]);
    });
  });
}
