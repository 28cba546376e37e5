import { oneLine } from "../src/domain/text.ts";

export function figure(value, unit = "") {
  return `${value.toLocaleString("en-US", { maximumFractionDigits: value < 100 ? 1 : 0 })} ${unit}`.trim();
}

/** Measures each of `names` in turn. One that fails has an `error` in place of its figures. */
export async function eachOf(names, measure) {
  const results = [];
  for (const name of names) {
    const result = await measure(name).catch((error) => {
      console.error(`${name}: ${error.message}`);
      return { error };
    });
    results.push({ name, ...result });
  }
  return results;
}

export function listed(results, describe) {
  return results.map((each) => `${each.name} ${each.error ? "not measured" : describe(each)}`).join("; ");
}

/** Whether `ours` is at most half of every rival's value. With a rival missing, only a miss is certain. */
export function isHalf(ours, rivals) {
  if (rivals.some(({ value }) => ours > value / 2)) return false;
  return rivals.length > 0 && rivals.every(({ error }) => !error) ? true : undefined;
}

export function tableOf(results) {
  const lines = results.map(({ title, target, error, ours, peers = "", isMet }) => [
    title,
    target,
    error ? `Not measured: ${oneLine(error.message, 120)}` : ours,
    peers,
    { true: "Yes", false: "**No**" }[isMet] ?? "Unknown",
  ]);
  return [["Measure", "Target", "Pullwright", "Compared with", "Met"], Array(5).fill("---"), ...lines]
    .map((cells) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`)
    .join("\n");
}
