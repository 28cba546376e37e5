import { execFile, execFileSync, spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { close, listen } from "../support/servers.ts";

// These catch a library that breaks when it is compiled in, also in a part that no other test loads.
test("every part of the built program loads", () => {
  const chunks = readdirSync("dist/chunks");
  const script = `let count = 0;
    for (const name of ${JSON.stringify(chunks)}) await import("./dist/chunks/" + name).then(() => count++);
    console.log(count);`;
  expect(chunks.length).toBeGreaterThan(10);
  expect(Number(execFileSync(process.execPath, ["--input-type=module", "-e", script]))).toBe(chunks.length);
});

test("a CommonJS package that is loaded late is taken by its default export, the only one that it has there", () => {
  const texts = new Map(readdirSync("dist/chunks").map((name) => [name, readFileSync(`dist/chunks/${name}`, "utf8")]));
  const imports = [...texts.values()]
    .flatMap((text) => [
      ...text.replaceAll("\\\n", "").matchAll(/(\{\s*default:\s*\w+\s*\}\s*=\s*await\s+)?import\(\s*"\.\/([^"]+)"/g),
    ])
    // OpenTelemetry's detector of hosts, which we do not use, has those named getMachineId.
    .filter(
      ([, , name]) => /export\s+default\s+require_/.test(texts.get(name) ?? "") && !name.startsWith("getMachineId"),
    );
  expect(imports.length).toBeGreaterThan(0);
  expect(imports.flatMap(([, byDefault, name]) => (byDefault ? [] : name))).toEqual([]);
});

test("the client's types need none of Node's", () => {
  const options = "--ignoreConfig --noEmit --strict --module nodenext --target es2022".split(" ");
  const tsc = ["node_modules/typescript/bin/tsc", ...options, "dist/client/client.d.ts"];
  const { status, stdout } = spawnSync(process.execPath, tsc, { encoding: "utf8" });
  expect([status, stdout]).toEqual([0, ""]);
});

test("the built client imports nothing, so it runs in a browser", () => {
  expect(readFileSync("dist/client/client.js", "utf8")).not.toMatch(/^import |\brequire\(/m);
});

test("the built program sends Node's own fetch through the host's proxy", async () => {
  const asked = [];
  const proxy = createServer().on("connect", ({ url }, socket) => {
    asked.push(url);
    socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
  });
  const env = { https_proxy: await listen(proxy) };
  onTestFinished(() => close(proxy));
  const script = `await (await import("./dist/cli/service.js")).honourProxy();
    await fetch("https://forge.acme.test").catch(() => {});`;
  await promisify(execFile)(process.execPath, ["--input-type=module", "-e", script], { env });
  expect(asked).toEqual(["forge.acme.test:443"]);
});
