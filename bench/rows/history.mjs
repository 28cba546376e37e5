// Reads from a large history, by an admin and by tokens that reach one team's repositories and all but one team's.
import { Client, OperatorClient } from "../../dist/client/client.js";
import { msOf } from "../gauges.mjs";
import { FORGE, idOf, multiply } from "../history-data.mjs";
import { inTurn, percentile } from "../programs.mjs";
import { FIX } from "../samples.mjs";
import { figure } from "../table.mjs";

const JOBS = 1_000_000;
const CONFIG = { forges: { forge: { url: FORGE, tokenEnv: "MOCK_KEY" } }, api: { requestsPerMinute: 100_000 } };
const TEAMS = Array.from({ length: 20 }, (_, n) => `team${n}/*`);
const REACHES = { all: undefined, team: ["team7/*"], most: TEAMS.slice(1) };
const ROUNDS = 3;

/** Each gives the requests of one round, with other values for each `n`. */
const REQUESTS = {
  list: (n) =>
    [
      ...["", "status=failed", "status=awaiting_approval", "outcome=infra_error", `cursor=${1000 + n * 99_991}`],
      ...[`repo=team7/repo${487 - 20 * n}`, `repo=team7/repo7&status=cancelled&cursor=${JOBS >> (n + 1)}`],
      ...[`automation=auto${n}`, `automation=auto${n + 7}&status=cancelled`, "automation=absent"],
      ...["q=sum", `q=rare${n + 7}x`, `q=${idOf(n * 99_991 + 7)}`, "q=fix+word9x&status=cancelled"],
    ].map((query) => `/v1/jobs?${query}`),
  receipt: (n) => Array.from({ length: 10 }, (_, each) => `/v1/jobs/${idOf(2 + (((n * 10 + each) * 79_193) % JOBS))}`),
  overview: (n) => [1, 7, 30, 90].map((days) => `/v1/overview?days=${days}&utcOffsetHours=${n + 1}`),
  search: (n) =>
    [
      ...[
        "sum",
        `word${20 + n}x`,
        `rare${n + 11}x`,
        `absent${n}`,
        "wo",
        `sum+rare${n + 23}x`,
        `absent${n}+fix+the+sum+word0x+word1x+admin+bash`,
      ],
      ...["sum&outcome=infra_error", "sum&status=cancelled", `word5x&repo=team7/repo${487 - 20 * n}`],
      ...[`sum&cursor=${1000 + n * 99_991}`, `word5x&automation=auto${n + 7}`],
    ].map((query) => `/v1/search?q=${query}`),
};

export const rows = {
  async history(lab) {
    const storage = await lab.storage();
    const server = await lab.start("serve", storage);
    await lab.runJob(server, await lab.smallRepo(), [FIX]).finally(() => server.stop());
    await multiply(storage.DATABASE_URL, JOBS);
    return measure(await lab.start("api", storage, { config: CONFIG }));
  },
};

async function measure({ url, client }) {
  const operator = new OperatorClient(client);
  const { items } = await operator.search({ q: "rare7x" });
  if (items.filter(({ event }) => event).length !== JOBS / 100_000) throw new Error("A search missed some jobs");
  const tokens = [];
  for (const [name, repos] of Object.entries(REACHES))
    tokens.push(await operator.createToken({ name, role: "read", repos }));

  const figures = [];
  for (const [name, pathsOf] of Object.entries(REQUESTS)) {
    const askers = name === "receipt" ? tokens.slice(0, 1) : tokens;
    const asks = Array.from({ length: ROUNDS }, (_, n) => pathsOf(n))
      .flat()
      .flatMap((path) => askers.map((token) => ({ path, token })));
    const times = await inTurn(asks.length, async (n) => {
      const { path, token } = asks[n];
      const ms = await msOf(() => new Client({ url, token: token.token }).json("GET", path));
      if (ms >= 100) console.error(`${figure(ms, "ms")}: ${path} as ${token.name}`);
      return ms;
    });
    figures.push({ name, ms: percentile(times, 0.95) });
  }
  return {
    ours: figures.map(({ name, ms }) => `${name} ${figure(ms, "ms")}`).join("; "),
    isMet: figures.every(({ ms }) => ms < 100),
  };
}
