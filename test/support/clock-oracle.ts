const formats = new Map();

/** What a zone's clocks show, from the platform alone. */
export function clockIn(timeZone, instant) {
  const options = { timeZone, dateStyle: "short", timeStyle: "short" };
  if (!formats.has(timeZone)) formats.set(timeZone, new Intl.DateTimeFormat("sv-SE", options));
  return Date.parse(`${formats.get(timeZone).format(instant).replace(" ", "T")}Z`);
}

/** `rule` has lists of `minutes`, and optionally of `hours` and `weekdays`. */
export function cronOf({ minutes, hours, weekdays }) {
  return `${minutes} ${hours ?? "*"} * * ${weekdays ?? "*"}`;
}

const QUARTER = 15 * 60_000;
const readings = new Map();

/**
 * The due times in (`from`, `to`], found the slow way: by watching the clock every quarter of an hour. A time of day is
 * due when the clock first reaches or passes it, and a rule with no hours whenever the clock shows it.
 */
export function watchClock({ minutes, hours, weekdays }, timeZone, from, to) {
  const matches = (shown) => {
    const date = new Date(shown);
    const fields = [
      [minutes, date.getUTCMinutes()],
      [hours, date.getUTCHours()],
      [weekdays, date.getUTCDay()],
    ];
    return fields.every(([list, value]) => !list || list.includes(value));
  };
  const due = [];
  const start = Math.floor(from / QUARTER) * QUARTER - 12 * QUARTER;
  for (let now = start, furthest = clockIn(timeZone, start); now <= to; now += QUARTER) {
    const key = `${timeZone}${now}`;
    const shown = readings.get(key) ?? readings.set(key, clockIn(timeZone, now)).get(key);
    let isDue = !hours && matches(shown);
    for (; furthest < shown; furthest += QUARTER) isDue ||= Boolean(hours) && matches(furthest + QUARTER);
    if (isDue && now > from) due.push(now);
  }
  return due;
}
