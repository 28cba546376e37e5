// One job of many steps, whose history is summarised again and again, and then all that reads its log.
import { BUGGY, FIX, initRepo } from "../../test/support/repos.ts";
import { bash, MODEL_KEY, say, stall, startScriptedModel } from "../../test/support/scripted-model.ts";
import { msOf, peakMb } from "../gauges.mjs";
import { atBothSizes } from "../growth.mjs";
import { pushed, TOKEN } from "../lab.mjs";
import { BIN, median, PATH, run } from "../programs.mjs";
import { TASK } from "../samples.mjs";

const STEPS = 1000;
/** A step adds about 600 tokens, so this is full after some 35. */
const CONTEXT_WINDOW = 32_000;
const SAMPLE = 50;
const step = (number) => `echo ${number} >> notes.txt; seq -f 'Line %02.0f of step ${number}, with nothing wrong' 60`;

/** A model that answers at once. After `steps` steps it hangs, and when asked again it finishes the task. */
function longScript(steps) {
  const script = { gaps: [], hung: Promise.withResolvers(), resumed: Promise.withResolvers() };
  let [count, last] = [0, performance.now()];
  script.answer = ({ body, lastText }) => {
    if (!body.tools) return say("These are the notes.");
    if (++count <= steps) {
      script.gaps.push(performance.now() - last);
      last = performance.now();
      return bash(step(count));
    }
    (count === steps + 1 ? script.hung : script.resumed).resolve();
    if (count === steps + 1) return stall();
    return lastText === "fixed" ? say("Fix the sum") : bash(`${FIX}; echo fixed`);
  };
  return script;
}

async function measure(lab, steps) {
  const model = lab.own(await startScriptedModel());
  const script = longScript(steps);
  const { model: name } = model.script([script.answer], { id: "long" });
  const provider = { ...model.providers.completions, models: { long: { contextWindow: CONTEXT_WINDOW } } };
  const options = { config: { model: name, providers: { completions: provider } } };
  const storage = { ...(await lab.storage()), SCRIPTED_KEY: MODEL_KEY };
  const api = await lab.start("api", storage, options);
  const worker = await lab.start("worker", storage, options);
  const repo = await lab.publish(initRepo(lab.scratch(), BUGGY));
  const { id } = await api.client.submit({ repo, task: TASK, limits: { steps: 2 * steps, tokens: 1e9 } });
  const ended = pushed(api.client, id);
  await Promise.race([script.hung.promise, ended]);
  const workerMb = peakMb(worker);

  await worker.stop();
  await worker.start();
  const ms = {
    "first steps": median(script.gaps.slice(1, SAMPLE + 1)),
    "last steps": median(script.gaps.slice(-SAMPLE)),
    resume: await msOf(() => Promise.race([script.resumed.promise, ended])),
  };
  await ended;
  const env = { PATH, HOME: api.home, PULLWRIGHT_URL: api.url, PULLWRIGHT_TOKEN: TOKEN };
  for (const [command, ...args] of [["logs"], ["export"], ["replay"], ["fork", "--dry-run"]])
    ms[command] = (await run([process.execPath, BIN, "jobs", command, id, ...args], { env })).ms;
  const mb = Math.max(workerMb, peakMb(worker), peakMb(api));
  await Promise.all([worker.stop(), api.stop()]);
  return { ms, mb };
}

export const rows = {
  async "long-run"(lab) {
    let isSteady;
    const { ours, isMet } = await atBothSizes(STEPS, async (steps) => {
      const { ms, mb } = await measure(lab, steps);
      isSteady = ms["last steps"] <= 1.5 * ms["first steps"];
      return { ms, mb };
    });
    return { ours, isMet: isMet && isSteady };
  },
};
