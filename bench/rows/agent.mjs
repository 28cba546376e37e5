// The rows in which we and the peers do the same steps.
import { PEERS } from "../peers.mjs";
import { inTurn, median } from "../programs.mjs";
import { eachExtendsTheLast, gapsOf, textOf, tokensOf } from "../requests.mjs";
import { FAILING_LINES, FIX, LOG_5MB } from "../samples.mjs";
import { eachOf, figure, isHalf, listed } from "../table.mjs";

const THINKING_MS = 50;
/** They differ, since we stop an agent that repeats itself. */
const idleSteps = (count) => Array.from({ length: count }, (_, index) => `true ${index}`);
const LOUD_STEPS = idleSteps(15).with(2, "npm test").with(5, LOG_5MB).with(14, FIX);

const loudRun = (lab, name) => lab.once(`loud ${name}`, () => lab.work(name, LOUD_STEPS));

/** The loud run comes first for everyone, to warm their homes and caches. */
const timedRuns = (lab, name) =>
  lab.once(`timed ${name}`, async () => {
    await loudRun(lab, name);
    return inTurn(lab.repeats, () => lab.work(name, [...idleSteps(20), FIX], THINKING_MS));
  });

async function compare(lab, measure, describe, isRival = () => true) {
  const ours = await measure("pullwright");
  const peers = await eachOf(lab.peers, measure);
  const isMet = !ours.fault && isHalf(ours.value, peers.filter(isRival));
  return { ours: describe(ours), peers: listed(peers, describe), isMet };
}

export const rows = {
  "first-request": (lab) =>
    compare(
      lab,
      async (name) => ({ value: tokensOf((await loudRun(lab, name)).requests[0]) }),
      ({ value }) => figure(value),
    ),

  tokens: (lab) =>
    compare(
      lab,
      async (name) => {
        const { requests } = await loudRun(lab, name);
        const faults = [
          !FAILING_LINES.every((line) => textOf(requests.at(-1)).includes(line)) && "failing lines not shown",
          !eachExtendsTheLast(requests) && "rewrites its history",
        ];
        return { value: requests.map(tokensOf).reduce((a, b) => a + b), fault: faults.filter(Boolean).join(", ") };
      },
      ({ value, fault }) => figure(value, fault && `(${fault})`),
    ),

  step: (lab) =>
    compare(
      lab,
      async (name) => ({ value: median((await timedRuns(lab, name)).flatMap(({ requests }) => gapsOf(requests))) }),
      ({ name, value }) => figure(value, !name || PEERS[name].isSandboxed ? "ms" : "ms (no sandbox)"),
      ({ name }) => PEERS[name].isSandboxed,
    ),

  start: (lab) =>
    compare(
      lab,
      async (name) => ({
        value: median((await timedRuns(lab, name)).map(({ requests, started }) => requests[0].at - started)),
      }),
      ({ value }) => figure(value, "ms"),
    ),
};
