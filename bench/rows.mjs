const large = (file, title) => ({ title, target: "At most ten times as much", file, isLong: true });

/** The table, in its order. `needs` is what must be installed first, and a row that `isLong` runs only by name. */
export const ROWS = {
  "first-request": {
    title: "Tokens in the first request",
    target: "Half the leanest peer's",
    file: "agent",
    needs: ["peers"],
  },
  tokens: {
    title: "Input tokens over 15 steps, with a test log and a 5 MB output",
    target: "Half the best peer's; failing lines shown; each request extends the last",
    file: "agent",
    needs: ["peers"],
  },
  step: { title: "Time for a step", target: "Half the best sandboxed peer's", file: "agent", needs: ["peers"] },
  start: {
    title: "Warm: submission to first request",
    target: "Half the fastest peer's start",
    file: "agent",
    needs: ["peers"],
  },
  bubblewrap: {
    title: "Warm: submission to first result, 200 MB of dependencies, bubblewrap",
    target: "300 ms, and twice a bare start",
    file: "sandbox",
  },
  docker: { title: "The same in Docker", target: "700 ms, and twice a bare start", file: "sandbox", needs: ["engine"] },
  "warm-job": {
    title: "A whole warm job",
    target: "A fifth of a script whose install takes 10 s or more",
    file: "whole-job",
    needs: ["peers", "tarballs"],
    isLong: true,
  },
  "cold-job": {
    title: "The same job cold",
    target: "1.5 times the script",
    file: "whole-job",
    needs: ["peers", "tarballs"],
    isLong: true,
  },
  memory: { title: "A worker's memory", target: "120 MB idle; 300 MB with 50 jobs", file: "service" },
  "docker-memory": { title: "The same with Docker", target: "The same", file: "service", needs: ["engine"] },
  submissions: { title: "Submissions a second", target: "Half a bare route's", file: "service" },
  history: {
    title: "Reads at 1 million jobs and 10 million events",
    target: "95% under 100 ms",
    file: "history",
    isLong: true,
  },
  cli: { title: "`--help`; `jobs list`", target: "2 and 4 times `node -e 0`", file: "program" },
  size: { title: "Installed size", target: "130 MB", file: "program", needs: ["peers", "package"] },
  "long-run": {
    title: "A run of 1,000 steps, then its resume, log, export, replay and fork",
    target: "The last steps within 1.5 times the first; the rest within 10 times a run of 100",
    file: "long-run",
    isLong: true,
  },
  automations: large("automations", "500, then 5,000 automations"),
  "fan-out": large("automations", "A run over 50, then 500 repositories"),
  "many-tests": large("gate", "A whole job with 2,000, then 20,000 tests"),
  "many-files": large("gate", "A whole job that changes 500, then 5,000 files"),
  "large-repository": large("large-repository", "A repository of 10,000, then 100,000 files"),
  dashboard: large(
    "dashboard",
    "The dashboard at a tenth of, then at 10,000 events, 20,000 tests, 5,000 files and 5,000 automations",
  ),
  fleet: { title: "One, two and four workers", target: "More with each", file: "fleet", isLong: true },
};
