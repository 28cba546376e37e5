/** A page that fetches a satellite's positions and draws its track, with the given code for the path and the dots. */
function tracker({ path, dots }) {
  return `<!doctype html><meta charset="utf-8"><title>Tracker</title>
<body style="font-family: sans-serif"><h1>Satellite tracker</h1><p id="now">Loading</p>
<svg width="720" height="360" style="background: #123"><path id="track" fill="none" stroke="orange"/><g id="dots" fill="white"></g></svg>
<script type="module">
  const points = await (await fetch("https://positions.test/v1/track?count=3")).json();
  const x = (longitude) => (longitude + 180) * 2, y = (latitude) => (90 - latitude) * 2;
  track.setAttribute("d", ${path});
  dots.innerHTML = points.map((point) => \`<circle r="4" ${dots}/>\`).join("");
  now.textContent = "Latitude " + points.at(-1).latitude;
</script>`;
}

const SOUND = {
  path: '"M" + points.map((point) => [x(point.longitude), y(point.latitude)]).join(" L")',
  dots: `cx="\${x(point.longitude)}" cy="\${y(point.latitude)}"`,
};

/** All three load, throw nothing and show the expected text. */
export const TRACKERS = {
  sound: tracker(SOUND),
  bareL: tracker({
    ...SOUND,
    path: '"M" + points.map((point) => [x(point.longitude), y(point.latitude)] + " L").join("")',
  }),
  notANumber: tracker({ ...SOUND, dots: `cx="\${x(point.lng)}" cy="\${y(point.lat)}"` }),
};

const POSITIONS = [
  { latitude: 10, longitude: -60 },
  { latitude: 40, longitude: 0 },
  { latitude: 51.5, longitude: 70 },
];

export const TRACKER_CHECK = {
  name: "page",
  browser: {
    page: "index.html",
    expectText: ["Latitude 51.5"],
    waitSeconds: 0.1,
    stubs: { "https://positions.test/v1/*": { json: POSITIONS } },
  },
};
