export const DAY_MS = 86_400_000;

// Making a formatter costs as much as a hundred uses of one.
const formatters = new Map<string, Intl.DateTimeFormat>();

function formatterOf(timeZone: string): Intl.DateTimeFormat {
  const key = timeZone.toLowerCase();
  return formatters.getOrInsertComputed(
    key,
    () => new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" }),
  );
}

export function isTimeZone(name: string): boolean {
  try {
    formatterOf(name);
    // An offset is taken too, but would not follow summer time.
    return /^[a-z]/i.test(name);
  } catch {
    return false;
  }
}

/** How far the zone's clocks are ahead of UTC at an instant, in milliseconds. */
export function offsetAt(zone: string, instant: number): number {
  if (zone === "UTC") return 0;
  const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d\d):(\d\d)/.exec(formatterOf(zone).format(instant)) ?? [];
  return (sign === "-" ? -60_000 : 60_000) * (Number(hours) * 60 + Number(minutes));
}

/** The instant in (`from`, `to`] at which the clocks change. The span must be too short for two changes. */
export function offsetChange(zone: string, from: number, to: number): number | undefined {
  const offset = offsetAt(zone, from);
  if (offsetAt(zone, to) === offset) return undefined;
  let [before, after] = [from, to];
  while (after - before > 1) {
    const middle = Math.floor((before + after) / 2);
    if (offsetAt(zone, middle) === offset) before = middle;
    else after = middle;
  }
  return after;
}

/** The first instant at which the zone's clocks show `local` (written as if it were UTC), or jump past it. */
export function firstShowing(zone: string, local: number): number {
  const [byOld, byNew] = [local - offsetAt(zone, local - DAY_MS), local - offsetAt(zone, local + DAY_MS)];
  if (byOld === byNew) return byOld;
  const shown = [byOld, byNew].find((instant) => instant + offsetAt(zone, instant) === local);
  return shown ?? offsetChange(zone, byNew, byOld) ?? byOld;
}
