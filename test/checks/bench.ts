import { afterAll, beforeAll, expect } from "vitest";
import { Check } from "../../src/domain/check.ts";
import { shellQuote } from "../../src/domain/text.ts";
import { runCheck } from "../../src/gate/checks.ts";
import { BubblewrapBackend } from "../../src/sandbox/bubblewrap/backend.ts";
import { startEmptySandbox } from "../support/sandbox.ts";
import { scratchFolder } from "../support/scratch.ts";

async function bubblewrap() {
  const backend = await BubblewrapBackend.open(scratchFolder());
  return { backend, image: await backend.image(undefined, () => {}, new AbortController().signal) };
}

/** One sandbox for a file of tests, whose workspace each test fills anew. */
export function checkBench({ open = bubblewrap, env = {} } = {}) {
  const bench = { sandbox: undefined, fill, run, check };
  beforeAll(async () => {
    const { backend, image } = await open();
    bench.sandbox = await startEmptySandbox(backend, image, { env });
  });
  afterAll(() => bench.sandbox?.destroy());

  async function fill(files) {
    const writes = Object.entries(files).map(
      ([path, text]) => `mkdir -p "$(dirname ${shellQuote(path)})"; printf %s ${shellQuote(text)} >${shellQuote(path)}`,
    );
    const input = ["find . -mindepth 1 -maxdepth 1 ! -name node_modules -exec rm -rf {} +", ...writes].join("\n");
    await bench.sandbox.capture("bash -e", { cwd: "/workspace", input });
  }

  function run(check, only) {
    return runCheck(
      bench.sandbox,
      Check.parse({ name: "test", ...(typeof check === "string" ? { run: check } : check) }),
      only,
    );
  }

  async function check(files, what) {
    await fill(files);
    return run(what);
  }

  return bench;
}

/** Fails with the command's output, which is what explains a wrong list. */
export function expectTests(run, statuses, rest = { reportProblems: [], endedEarly: false }) {
  expect(run.tests && Object.fromEntries(run.tests.map(({ id, status }) => [id, status])), run.output).toEqual(
    statuses,
  );
  expect(run, run.output).toMatchObject(rest);
}

export function expectCutShort(run, where) {
  expect(run, run.output).toMatchObject({
    exitCode: 0,
    endedEarly: true,
    reportProblems: [expect.stringContaining(where)],
  });
}
