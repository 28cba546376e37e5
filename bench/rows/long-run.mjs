// One job of many steps, whose history is summarised again and again, and then all that reads its log.
import { readFileSync } from "node:fs";
import { BUGGY, FIX, initRepo } from "../../test/support/repos.ts";
import { bash, MODEL_KEY, say, stall, startScriptedModel } from "../../test/support/scripted-model.ts";
import { pushed, TOKEN } from "../lab.mjs";
import { BIN, median, PATH, run } from "../programs.mjs";
import { TASK } from "../samples.mjs";
import { figure } from "../table.mjs";

const SIZES = [100, 1000];
/** A step adds about 600 tokens, so this is full after some 40. */
const CONTEXT_WINDOW = 32_000;
const SAMPLE = 50;
const step = (number) => `echo ${number} >> notes.txt; seq -f 'Line %02.0f of step ${number}, with nothing wrong' 60`;

/** A model that answers at once. After `steps` steps it hangs, and when asked again it finishes the task. */
function longScript(steps) {
  const script = { gaps: [], summaries: 0, hung: Promise.withResolvers(), resumed: Promise.withResolvers() };
  let [count, last] = [0, performance.now()];
  script.answer = ({ body, lastText }) => {
    if (!body.tools) return say(`These are the notes, number ${++script.summaries}.`);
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

function peakMb({ child }) {
  return (/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, "utf8"))[1] * 1024) / 1e6;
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
  const restarted = performance.now();
  await Promise.race([script.resumed.promise, ended]);
  const seconds = { resume: (performance.now() - restarted) / 1000 };
  await ended;
  const env = { PATH, HOME: api.home, PULLWRIGHT_URL: api.url, PULLWRIGHT_TOKEN: TOKEN };
  for (const [command, ...args] of [["logs"], ["export"], ["replay"], ["fork", "--dry-run"]])
    seconds[command] = (await run([process.execPath, BIN, "jobs", command, id, ...args], { env })).ms / 1000;
  const laterMb = Math.max(peakMb(worker), peakMb(api));
  await Promise.all([worker.stop(), api.stop()]);
  const [firstMs, lastMs] = [script.gaps.slice(1, SAMPLE + 1), script.gaps.slice(-SAMPLE)].map(median);
  return { steps, summaries: script.summaries, firstMs, lastMs, workerMb, seconds, laterMb };
}

function describe({ steps, summaries, firstMs, lastMs, workerMb, seconds, laterMb }) {
  const later = Object.entries(seconds).map(([name, value]) => `${name} ${figure(value, "s")}`);
  const pace = `${figure(firstMs, "ms")} a step at first, ${figure(lastMs, "ms")} at last`;
  return `${figure(steps, "steps")}, ${summaries} summaries: ${pace}, in ${figure(workerMb, "MB")}; ${later.join(", ")}, in ${figure(laterMb, "MB")}`;
}

export const rows = {
  async "long-run"(lab) {
    const small = await measure(lab, SIZES[0]);
    const large = await measure(lab, SIZES[1]);
    const growth = SIZES[1] / SIZES[0];
    const isLinear = Object.keys(large.seconds).every((name) => large.seconds[name] <= growth * small.seconds[name]);
    const isMet = isLinear && large.lastMs <= 1.5 * large.firstMs && large.workerMb <= 2 * small.workerMb;
    return { ours: describe(large), peers: describe(small), isMet };
  },
};
