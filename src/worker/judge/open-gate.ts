import { isDeepStrictEqual } from "node:util";
import { lastEvent } from "../../domain/events.ts";
import { Gate } from "../../gate/gate.ts";
import { loadBaseline, saveBaseline, saveTestResults } from "../../store/gate.ts";
import { saveScreenshots } from "../../store/screenshots.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { Plan } from "../prepare/plan.ts";
import type { Attempt } from "../services.ts";

/** A job's gate. One that is `isRepeat` takes nothing from earlier runs, and asks no model. */
export function openGate(attempt: Attempt, plan: Plan, workspace: Workspace, isRepeat = false): Gate {
  const { services, job, log } = attempt;
  const { db, redactor } = services;
  const { setup, test, directory, env, gate, sandbox } = plan.settings;
  const fields = redactor.value({ setup, test, directory, env, gate, sandbox: { image: sandbox.image } });
  if (!isDeepStrictEqual(lastEvent(log.events, "gate.configured")?.data.fields, fields)) {
    void log.append({ type: "gate.configured", data: { fields } });
  }
  const review = isRepeat ? undefined : gate.review;
  return new Gate({
    ...{ ...plan, workspace, log, redactor },
    review: review && (async (change) => (await import("./review.ts")).reviewChange(attempt, plan, review, change)),
    store: {
      loadBaseline: async (key) => (isRepeat ? undefined : loadBaseline(db, key)),
      saveBaseline: (key, baseline) => saveBaseline(db, key, baseline),
      async saveResults(commit, tests, screenshots) {
        await saveScreenshots(db, job.id, screenshots);
        if (tests.length > 0) await saveTestResults(db, job, commit, redactor.value(tests));
      },
    },
  });
}
