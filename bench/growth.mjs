import { figure } from "./table.mjs";

/** The row for a large input. `measure` gives `{ ms: { name: time }, mb }` for a tenth of the size, then for all of it. */
export async function atBothSizes(size, measure) {
  const [small, large] = [await measure(size / 10), await measure(size)];
  const pairs = [
    ...Object.keys(large.ms).map((name) => [name, small.ms[name], large.ms[name], "ms"]),
    ["peak memory", small.mb, large.mb, "MB"],
  ];
  return {
    ours: pairs.map(([name, few, many, unit]) => `${name} ${figure(few)} → ${figure(many, unit)}`).join("; "),
    // Times under one clock tick are too short to compare.
    isMet: pairs.every(([, few, many]) => many <= 10 * Math.max(few, 10)),
  };
}
