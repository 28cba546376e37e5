import type { Check } from "../domain/check.ts";
import type { Finding } from "../domain/gate.ts";
import { Tree } from "../workspace/tree.ts";
import { type Reach, reachOf } from "./change/reach.ts";
import type { Case, Evidence } from "./evidence.ts";
import { named, type TrialOptions } from "./trial.ts";

// An old failure may be allowed, but in `lint && test` it also keeps all behind it from running.

const MANY_PACKAGES = /\b(npm|pnpm|yarn)\b.* (-r|-F|-ws?|--recursive|--filter|(--)?workspaces?)\b/;

/** The same case, in which the checks that stop at an allowed failure go on. `undefined` if nothing lies behind one. */
export async function pastAllowedFailures(evidence: Evidence): Promise<Case | undefined> {
  const { baseTree, settings, checks, change, main, run } = evidence;
  const failing = checks.filter(({ name }) => named(main, name)?.passed === false);
  if (failing.length === 0) return undefined;
  const tree = await Tree.of(baseTree.mirror, change.commit);
  const stopped: Check[] = [];
  for (const check of failing) {
    if ("run" in check && !isOneStep(await reachOf(tree, settings.directory, [check.run]))) stopped.push(check);
  }
  if (stopped.length === 0) return undefined;

  const baseline = await evidence.runBase(Object.fromEntries(stopped.map(({ name }) => [name, []])));
  // The base has shown which steps stop a check, which saves every other tree the search.
  const excused: TrialOptions["excused"] = Object.fromEntries(
    stopped.map(({ name }) => [name, [...new Set(named(baseline, name)?.steps?.failed.map(({ command }) => command))]]),
  );
  return { ...evidence, baseline, run: (subject, some, options) => run(subject, some, { ...options, excused }) };
}

/** Make and workspaces have ways to more steps that `reachOf` does not follow. */
function isOneStep({ steps, tools, scripts }: Reach): boolean {
  return steps === 1 && !tools.has("make") && !scripts.some((script) => MANY_PACKAGES.test(script));
}

/** Where a check could not be made to go on, as under a task runner that has a shell of its own. */
export async function unreachedSteps({ baseTree, settings, main }: Evidence): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const { name, steps } of main.checks) {
    const runners = steps?.failed.filter(({ runsTasks }) => runsTasks) ?? [];
    const inner = await Promise.all(runners.map(({ command }) => reachOf(baseTree, settings.directory, [command])));
    if (steps?.reachedEnd === false || inner.some((reach) => reach.steps > 1)) {
      const message =
        "The check stops at an old failure, so the steps behind it never ran. Give each a check of its own.";
      findings.push({ kind: "incomplete_run", message, check: name });
    }
  }
  return findings;
}
