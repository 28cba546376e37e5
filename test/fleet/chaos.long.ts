import { execFileSync } from "node:child_process";
import { cpSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder } from "../support/scratch.ts";
import { runChaos } from "./chaos.ts";

const seed = Number(process.env.CHAOS_SEED ?? 1);
const jobCount = Number(process.env.CHAOS_JOBS ?? 500);

test(`${jobCount} jobs lose nothing, with seed ${seed}`, async () => {
  const report = await runChaos({
    seed,
    jobCount,
    repoCount: 20,
    jobsPerFault: 10,
    leaseSeconds: 6,
    onFault: console.log,
  });
  console.log(report);
  expect(report.problems).toEqual([]);
});

test("the audit fails when fencing is taken out", async () => {
  const size = { jobCount: 30, repoCount: 4, jobsPerFault: 2, leaseSeconds: 3 };
  const report = await runChaos({ seed, ...size, only: ["worker frozen"], bin: unfencedProgram() });
  console.log(report);
  expect(report.problems).not.toEqual([]);
});

/** A copy of the built program in which a write counts whoever holds the job. */
function unfencedProgram() {
  const root = scratchFolder();
  for (const name of ["src", "scripts", "dist", "migrations", "package.json", "tsconfig.json"])
    cpSync(name, join(root, name), { recursive: true });
  symlinkSync(resolve("node_modules"), join(root, "node_modules"));
  const cut = (name, fence, rest) => {
    const file = join(root, "src/store", name);
    const source = readFileSync(file, "utf8");
    expect(source).toContain(fence);
    writeFileSync(
      file,
      source.replaceAll(fence, () => rest),
    );
  };
  cut("events.ts", "attempt = $2 AND last_seq = $4 - $3::int", "$2::int + $3::int > 0");
  cut("events.ts", "AS event (seq, type, time, data)", "AS event (seq, type, time, data) ON CONFLICT DO NOTHING");
  for (const name of ["leases.ts", "publications.ts"]) cut(name, "attempt = $2 AND status = 'running'", "$2::int > 0");
  execFileSync(process.execPath, ["scripts/build.mjs"], { cwd: root });
  return join(root, "dist/cli/main.js");
}
