import { join } from "node:path";
import { TOKEN } from "../lab.mjs";
import { BIN, medianMs, run } from "../programs.mjs";
import { FIX } from "../samples.mjs";
import { eachOf, figure, listed } from "../table.mjs";

export const rows = {
  async cli(lab) {
    await lab.work("pullwright", [FIX]);
    const env = { HOME: lab.scratch(), PULLWRIGHT_URL: (await lab.server()).url, PULLWRIGHT_TOKEN: TOKEN };
    const time = (...args) => medianMs(5 * lab.repeats, [process.execPath, ...args], { env });
    const [bare, help, list] = [await time("-e", "0"), await time(BIN, "--help"), await time(BIN, "jobs", "list")];
    return {
      ours: [help, list].map((ms) => `${figure(ms, "ms")} (${figure(ms / bare, "times")})`).join("; "),
      peers: `bare ${figure(bare, "ms")}`,
      isMet: help <= 2 * bare && list <= 4 * bare,
    };
  },

  async size(lab) {
    const measure = async (name) => {
      if (lab.failedInstalls[name]) throw new Error(lab.failedInstalls[name]);
      const { stdout } = await run(["du", "-sm", join(lab.folder, name, "node_modules")]);
      return { value: Number.parseInt(stdout, 10) };
    };
    const describe = ({ value }) => figure(value, "MB");
    const ours = await measure("pullwright");
    return {
      ours: describe(ours),
      peers: listed(await eachOf(lab.peers, measure), describe),
      isMet: ours.value <= 130,
    };
  },
};
