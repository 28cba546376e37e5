import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";

// Most tests run the source. These catch a library that breaks when it is compiled in.
test("every part of the built program loads", () => {
  const chunks = readdirSync("dist/chunks");
  const script = `let count = 0;
    for (const name of ${JSON.stringify(chunks)}) await import("./dist/chunks/" + name).then(() => count++);
    console.log(count);`;
  expect(chunks.length).toBeGreaterThan(10);
  expect(Number(execFileSync(process.execPath, ["--input-type=module", "-e", script]))).toBe(chunks.length);
});

test("the built client imports nothing, so it runs in a browser", () => {
  expect(readFileSync("dist/client/client.js", "utf8")).not.toMatch(/^import |\brequire\(/m);
});
