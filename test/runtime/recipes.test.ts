import { afterAll, beforeAll, expect, test } from "vitest";
import { makeRepo, resultsOf, startApp } from "../support/app.ts";
import { SOUND } from "../support/repos.ts";
import { bash, call, say } from "../support/scripted-model.ts";
import { beside, installed, PLAYWRIGHT_MCP, recipe } from "./counterparts.ts";

let app;
beforeAll(async () => {
  app = await startApp({ config: { skills: [beside("../../examples/agents/desktop")] } });
});
afterAll(() => app.stop());

const lastImage = ({ messages }) => Buffer.from(messages.at(-1).content[1].image_url.url.split(",")[1], "base64");

test.skipIf(!installed(PLAYWRIGHT_MCP, "/usr/bin/chromium"))(
  "Playwright's MCP server drives a page in the sandbox",
  async () => {
    const page = `<button onclick="this.textContent = 'Sum: ' + (2 + 3)">Add</button>`;
    const server = `require("http").createServer((_, r) => r.setHeader("content-type", "text/html").end(${JSON.stringify(page)})).listen(8000)`;
    const steps = [
      bash("node server.cjs >/dev/null & until (: </dev/tcp/127.0.0.1/8000) 2>/dev/null; do sleep 0.1; done"),
      call("browser__browser_navigate", { url: "http://127.0.0.1:8000" }),
      call("browser__browser_snapshot", {}),
      ({ lastText }) => call("browser__browser_click", { target: /button "Add".*?ref=(\w+)/.exec(lastText)?.[1] }),
      call("browser__browser_snapshot", {}),
      call("browser__browser_take_screenshot", {}),
      say("It adds."),
    ];
    const browser = { ...recipe("browser").agent.mcp.browser, command: PLAYWRIGHT_MCP };
    const job = await app.run(steps, {
      repo: makeRepo({ ...SOUND, "server.cjs": server }),
      agent: { mcp: { browser } },
    });
    expect(resultsOf(job).join("\n")).toContain('button "Sum: 5"');
    expect(lastImage(job.requests.at(-1)).length).toBeGreaterThan(1000);
    expect(job).toMatchObject({ outcome: "no_changes", usage: { toolFailures: 0 } });
  },
  120_000,
);

const DESKTOP = ["Xvfb", "xdotool", "xmessage", "import"].map((name) => `/usr/bin/${name}`);

test.skipIf(!installed(...DESKTOP))("a desktop program is driven from bash, and read shows its screen", async () => {
  const open = "(xmessage -geometry 200x80+0+0 -buttons Yes:0 -print Proceed > /tmp/answer &)";
  const steps = [
    call("skill", { name: "desktop" }),
    ({ lastText }) => bash(/```sh\n(.*?)```/s.exec(lastText)[1]),
    bash(
      `export DISPLAY=:1; ${open}; xdotool search --sync --onlyvisible --name xmessage; import -window root /tmp/screen.png`,
    ),
    call("read", { path: "/tmp/screen.png" }),
    bash(
      "export DISPLAY=:1; xdotool mousemove 18 68 click 1; until [ -s /tmp/answer ]; do sleep 0.1; done; cat /tmp/answer",
    ),
    say("It asks."),
  ];
  const job = await app.run(steps, { repo: makeRepo(SOUND), limits: { minutes: 0.5 } });
  expect(resultsOf(job).at(-1)).toBe("Yes");
  const screen = lastImage(job.requests[4]);
  expect([screen.readUInt32BE(16), screen.readUInt32BE(20)]).toEqual([1024, 768]);
});
