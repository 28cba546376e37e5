import { realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import { begin, FOLDER, quietly, type Recorder, WHOLE_FILE, wantedTests, withdraw } from "./recorder.ts";

interface Task {
  name: string;
  mode: string;
  tasks?: Task[];
  result?: { state: string; errors?: unknown[]; error?: unknown };
}

interface File extends Task {
  filepath: string;
  projectName?: string;
}

type Reporter = { onInit?(vitest: Vitest): unknown };
type ReporterSetting = string | Reporter | [string, object?];
type Import = (id: string) => Promise<{ default: new (options: object) => Reporter }>;
type Config = { test?: { reporters?: ReporterSetting | ReporterSetting[] } };
type Vite = { config: Config & { root: string; mode: string; configFile?: string } };

/** The parts that we use, across versions. */
interface Vitest {
  reporters: Reporter[];
  config: { bail?: number };
  state: { getFiles(): File[] };
  runner: { import?: Import; executeId?: Import };
  vite?: Vite;
  server: Vite;
}

const OWN_REPORTER = `${FOLDER}/vitest.mjs`;
const RUNS_NO_TESTS = /^(--version|-v|--help|-h|--clearCache|list|bench|init)$/;

/** Vitest can be joined only by a reporter on its command line. */
export function watchVitest(): void {
  const { argv } = process;
  const args = argv.slice(2);
  if (args.some((arg, at) => RUNS_NO_TESTS.test(arg) && (at === 0 || arg.startsWith("-")))) return;
  const hasOwn = args.some((arg) => /^--reporters?(=|$)/.test(arg));
  const files = wantedTests()?.flatMap((test) => test.file ?? []);
  const only = files ? [...new Set(files), ...(args.includes("--passWithNoTests") ? [] : ["--passWithNoTests"])] : [];
  const flags = [...(hasOwn ? [] : ["--reporter=default"]), `--reporter=${OWN_REPORTER}`];
  argv.splice(argv.includes("--") ? argv.indexOf("--") : argv.length, 0, ...flags, ...only);
  withdraw();

  const record = begin("vitest");
  let vitest: Vitest;
  let hasEnded = false;
  const finish = quietly(() => {
    if (hasEnded) return;
    hasEnded = true;
    const files = vitest.state.getFiles();
    for (const file of files) recordTask(record, file, file, []);
    // Bailing reports the tests behind the failure as skipped, or not at all.
    if (failuresIn(files) < (vitest.config.bail || Infinity)) record({ end: true });
  });
  class Probe {
    async onInit(instance: Vitest): Promise<void> {
      vitest = instance;
      if (!hasOwn)
        await restoreReporters(instance).catch((error) => console.error(`Could not read the reporters: ${error}`));
    }
    onFinished = finish;
    onTestRunEnd = finish;
  }
  Object.defineProperty(globalThis, Symbol.for("pullwright.vitest"), { value: Probe });
}

/** A reporter on the command line displaces those of the config, and a later step may need what they write. */
async function restoreReporters(vitest: Vitest): Promise<void> {
  for (const setting of await configuredReporters(vitest)) {
    const [name, options = {}] = Array.isArray(setting) ? setting : [setting];
    if (name === "default") continue;
    try {
      const reporter = typeof name === "string" ? new (await reporterClass(vitest, name))(options) : name;
      vitest.reporters.push(reporter);
      await reporter.onInit?.(vitest);
    } catch (error) {
      console.error(`Could not start the reporter ${name}: ${error}`);
    }
  }
}

async function configuredReporters(vitest: Vitest): Promise<ReporterSetting[]> {
  const reportersOf = (config?: Config): ReporterSetting[] =>
    [config?.test?.reporters ?? []].flat() as ReporterSetting[];
  const { config } = vitest.vite ?? vitest.server;
  if (!reportersOf(config).flat().includes(OWN_REPORTER)) return reportersOf(config);
  // From version 5 the command line's have taken their place there too, so the file is read once more.
  if (!config.configFile) return [];
  const vite = await import(pathToFileURL(besideVitest("vite")).href);
  const loaded = await vite.loadConfigFromFile({ command: "serve", mode: config.mode }, config.configFile, config.root);
  return reportersOf(loaded?.config);
}

function besideVitest(name: string): string {
  return createRequire(realpathSync(process.argv[1] as string)).resolve(name);
}

async function reporterClass({ runner }: Vitest, name: string): Promise<new (options: object) => Reporter> {
  const manifest = besideVitest("vitest/package.json");
  const load = (file: string): Promise<{ ReportersMap?: Record<string, new () => Reporter> }> =>
    import(new URL(`dist/${file}.js`, pathToFileURL(manifest)).href);
  const builtIn = (await load("node")).ReportersMap ?? (await load("reporters")).ReportersMap;
  const id = name === "html" ? "@vitest/ui/reporter" : name;
  return builtIn?.[name] ?? (await ((runner.import ?? runner.executeId) as Import).call(runner, id)).default;
}

function failuresIn(tasks: Task[]): number {
  return tasks.reduce(
    (sum, task) => sum + (task.tasks ? failuresIn(task.tasks) : Number(task.result?.state === "fail")),
    0,
  );
}

function recordTask(record: Recorder, file: File, task: Task, names: string[]): void {
  const { state, errors, error } = task.result ?? {};
  const name = [...(file.projectName ? [`[${file.projectName}]`] : []), ...names].join(" > ");
  if (!task.tasks) {
    record({
      name,
      file: file.filepath,
      status: state === "pass" ? "passed" : state === "fail" ? "failed" : "skipped",
    });
    if (state === "run") record({ cutShortIn: file.filepath });
    return;
  }
  for (const child of task.tasks) recordTask(record, file, child, [...names, child.name]);
  if (state === "fail" && (errors?.length || error)) {
    record({ name: task === file ? WHOLE_FILE : name, file: file.filepath, status: "failed", suite: true });
  }
}
