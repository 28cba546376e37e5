import { onRequire } from "./modules.ts";
import { begin, isNested, quietly, type Recorder, rejoin, WHOLE_FILE, wantedTests, withdraw } from "./recorder.ts";

interface FileResult {
  testFilePath: string;
  displayName?: string | { name: string };
  testExecError?: unknown;
  testResults: { ancestorTitles: string[]; title: string; status: string }[];
}

interface Jest {
  runCLI(argv: Record<string, unknown>, ...rest: unknown[]): Promise<{ results: { testResults: FileResult[] } }>;
  addResult(all: unknown, file: FileResult): void;
}

const RUNS_NO_TESTS = ["listTests", "showConfig", "clearCache"];
const recorded = new WeakSet<FileResult>();
let record: Recorder | undefined;
let isEmpty = false;

/** Wraps Jest's entry point, which react-scripts, Nx and the like call too. Its flags would displace the project's. */
export function watchJest(): void {
  onRequire<Jest>((request, loaded) => {
    if (request === "@jest/core") return { ...loaded, runCLI: (...args) => run(loaded, ...args) };
    if (request !== "@jest/test-result" || !record) return loaded;
    // File by file, so that a run that bails keeps what it had.
    return {
      ...loaded,
      addResult(all, file) {
        recordFile(file);
        loaded.addResult(all, file);
      },
    };
  });
}

async function run(jest: Jest, ...[argv, ...rest]: Parameters<Jest["runCLI"]>): ReturnType<Jest["runCLI"]> {
  if (isNested() || RUNS_NO_TESTS.some((flag) => argv[flag])) return jest.runCLI(argv, ...rest);
  const files = wantedTests()?.flatMap((test) => test.file ?? []);
  const only = files && { _: [...new Set(files)], runTestsByPath: true, passWithNoTests: true, coverage: false };
  withdraw();
  record = begin("jest");
  isEmpty = true;
  // Jest exits on the spot when it finds no tests.
  process.once("exit", (code) => code !== 0 && isEmpty && record?.({ end: true }));
  const outcome = await jest.runCLI({ ...argv, ...only }, ...rest);
  for (const file of outcome.results?.testResults ?? []) recordFile(file);
  record({ end: true });
  isEmpty = false;
  rejoin();
  return outcome;
}

const recordFile = quietly((result: FileResult) => {
  if (recorded.has(result)) return;
  recorded.add(result);
  isEmpty = false;
  const { testFilePath: file, displayName, testExecError, testResults } = result;
  const project = typeof displayName === "object" ? displayName.name : displayName;
  for (const { ancestorTitles, title, status } of testResults) {
    const name = [...(project ? [`[${project}]`] : []), ...ancestorTitles, title].join(" > ");
    record?.({ name, file, status: status === "passed" || status === "failed" ? status : "skipped" });
  }
  if (testExecError) record?.({ name: WHOLE_FILE, file, status: "failed" });
});
