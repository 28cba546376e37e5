import { spawnSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { checkBench, expectCutShort, expectTests } from "./bench.ts";

const MANIFEST = {
  "Cargo.toml": '[package]\nname = "sum"\nversion = "0.1.0"\nedition = "2021"\n[profile.dev]\ndebug = false\n',
};
const CRATE = {
  ...MANIFEST,
  "src/lib.rs": `/// \`\`\`
/// assert_eq!(sum::one(), 1);
/// \`\`\`
pub fn one() -> u8 { 1 }
#[cfg(test)] mod tests {
  #[test] fn adds() { println!("some output"); }
  #[test] fn carries() { panic!("no"); }
  #[test] #[should_panic] fn refuses() { panic!(); }
  #[test] #[ignore = "later"] fn later() {}
}`,
  "tests/outside.rs": "#[test] fn adds() {}",
};
const RESULTS = {
  "sum src/lib.rs > tests::adds": "passed",
  "sum src/lib.rs > tests::carries": "failed",
  "sum src/lib.rs > tests::refuses": "passed",
  "sum src/lib.rs > tests::later": "skipped",
  "outside tests/outside.rs > adds": "passed",
  "sum doc src/lib.rs > one": "passed",
};

describe.skipIf(spawnSync("cargo", ["--version"]).error)("cargo test", () => {
  const bench = checkBench();

  test("is read past a failing target, whatever its flags, and reruns one test", async () => {
    const run = await bench.check(CRATE, "cargo test --offline");
    expectTests(run, RESULTS, { exitCode: 101, runners: ["cargo test"], reportProblems: [] });
    expectTests(await bench.run("cargo --color always t -q -- --nocapture --test-threads=1"), RESULTS);
    const only = run.tests.filter(({ status }) => status === "failed");
    expectTests(await bench.run("cargo test --lib", only), { "sum src/lib.rs > tests::carries": "failed" });
  });

  test("ends early", async () => {
    const run = await bench.check(
      { ...MANIFEST, "src/lib.rs": "#[test] fn a() { std::process::exit(0) }" },
      "cargo test --lib",
    );
    expectCutShort(run, "src/lib.rs");
    expect(run.tests).toEqual([]);
  });
});
