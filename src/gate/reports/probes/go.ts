import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { begin, WHOLE_FILE, wantedTests } from "./recorder.ts";
import type { Watch } from "./wrap.ts";

interface GoEvent {
  Action?: string;
  Package?: string;
  Test?: string;
  Output?: string;
}

interface Package {
  /** The output so far of each test that has begun and not ended. */
  running: Map<string, string>;
  /** The file of each test function. */
  files: Map<string, string>;
  hasFailure: boolean;
  saidPass: boolean;
  saidFail: boolean;
}

const STATUSES = { pass: "passed", fail: "failed", skip: "skipped" } as const;
const MAX_HELD_CHARS = 1 << 20;

/** Asks `go test` for JSON, and prints what the project asked for. */
export function watchGo(given: string[]): Watch | undefined {
  const at = given.findIndex((arg, index) => !arg.startsWith("-") && given[index - 1] !== "-C");
  const ownEnd = given.includes("-args") ? given.indexOf("-args") : given.length;
  const flags = [...(process.env.GOFLAGS ?? "").split(" "), ...given.slice(0, ownEnd)];
  const has = (name: string): boolean =>
    flags.some((flag) => new RegExp(`^--?(test\\.)?(${name})(=(?!false)|$)`).test(flag));
  if (given[at] !== "test" || has("c|n|h|help|list") || given.includes("-json=false")) return undefined;

  const names = wantedTests()?.map(({ name }) => name.split("/")[0] as string);
  const only = names?.every((name) => /^[\p{L}\d_]+$/u.test(name)) ? [`-run=^(${names.join("|")})$`, "-count=1"] : [];
  // -C must come first, and a later -run overrides an earlier one.
  const ownStart = given[at + 1] === "-C" ? at + 3 : given[at + 1]?.startsWith("-C=") ? at + 2 : at + 1;
  const directory = resolve(given.includes("-C") ? (given[given.indexOf("-C") + 1] ?? ".") : ".");
  const [isJson, isVerbose] = [has("json"), has("v|bench")];
  const record = begin("go test");
  const packages = new Map<string, Package>();

  function onEvent({ Action: action = "", Package: scope = "", Test: test, Output: output = "" }: GoEvent): string {
    const state = packages.get(scope) ?? newPackage(directory, scope);
    packages.set(scope, state);
    const status = STATUSES[action as keyof typeof STATUSES];
    if (test && !test.startsWith("Benchmark")) {
      if (action === "run") state.running.set(test, "");
      const held = state.running.get(test);
      if (held === undefined) return output;
      if (!/^=== [A-Z]+ /.test(output)) state.running.set(test, (held + output).slice(-MAX_HELD_CHARS));
      if (!status) return isVerbose ? output : "";
      state.running.delete(test);
      state.hasFailure ||= status === "failed";
      record({ name: test, scope, file: state.files.get(test.split("/")[0] as string), status });
      return status === "failed" && !isVerbose ? held : "";
    }
    if (output.endsWith("PASS\n")) state.saidPass = true;
    if (output.endsWith("FAIL\n")) state.saidFail = true;
    if (!status || test) return output === "PASS\n" && !isVerbose ? "" : output;
    // A panic or a time-out leaves tests with no ending of their own.
    for (const name of state.running.keys()) {
      record({ name, scope, file: state.files.get(name.split("/")[0] as string), status: "failed" });
    }
    if (status === "failed" && !state.hasFailure && state.running.size === 0)
      record({ name: WHOLE_FILE, scope, status });
    // A TestMain may decide to run nothing.
    const hasFinished = state.saidPass || state.files.has("TestMain");
    if (status === "passed" && (!hasFinished || state.running.size > 0)) record({ cutShortIn: scope });
    // A panic or log.Fatal also ends the package's run, before its last word.
    const hasCrashed = status === "failed" && !state.saidFail && (state.hasFailure || state.running.size > 0);
    if (hasCrashed || (state.hasFailure && has("failfast"))) record({ cutShortIn: scope });
    packages.delete(scope);
    return isVerbose ? "" : [...state.running.values()].join("");
  }

  return {
    args: [...given.slice(0, ownStart), "-json", ...given.slice(ownStart, ownEnd), ...only, ...given.slice(ownEnd)],
    onLine(line) {
      const event = parse(line);
      const shown = event && onEvent(event);
      return shown === undefined || isJson ? `${line}\n` : shown;
    },
    onEnd: () => record({ end: true }),
  };
}

function parse(line: string): GoEvent | undefined {
  try {
    return line.startsWith("{") ? JSON.parse(line) : undefined;
  } catch {
    return undefined;
  }
}

function newPackage(directory: string, path: string): Package {
  return { running: new Map(), files: testFiles(directory, path), hasFailure: false, saidPass: false, saidFail: false };
}

/** Go does not say which file a test is in, so the package's folder is searched for its function. */
function testFiles(directory: string, path: string): Map<string, string> {
  const files = new Map<string, string>();
  try {
    let root = directory;
    while (root !== "/" && !existsSync(join(root, "go.mod"))) root = dirname(root);
    const module = /^module\s+"?([^\s"]+)/m.exec(readFileSync(join(root, "go.mod"), "utf8"))?.[1];
    if (!module || !`${path}/`.startsWith(`${module}/`)) return files;
    const folder = join(root, path.slice(module.length));
    for (const name of readdirSync(folder).filter((each) => each.endsWith("_test.go"))) {
      const file = join(folder, name);
      for (const [, test] of readFileSync(file, "utf8").matchAll(/^func ([^\s(]+)\(/gm))
        files.set(test as string, file);
    }
  } catch {
    // A package from outside the module has results all the same.
  }
  return files;
}
