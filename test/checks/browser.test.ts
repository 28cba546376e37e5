import { describe, expect, test } from "vitest";
import { Check } from "../../src/domain/check.ts";
import { parseInput } from "../../src/domain/parse.ts";
import { BROWSER_IMAGE, SandboxConfig } from "../../src/domain/sandbox.ts";
import { stubFor } from "../../src/gate/browser/driver/stubs.ts";
import { DockerBackend } from "../../src/sandbox/docker/backend.ts";
import { HAS_DOCKER, TEST_IMAGE } from "../support/deployment.ts";
import { checkBench } from "./bench.ts";
import { TRACKER_CHECK, TRACKERS } from "./trackers.ts";

const SVG = {
  "fine.svg": '<svg xmlns="http://www.w3.org/2000/svg"><g/></svg>',
  "torn.svg": '<svg xmlns="http://www.w3.org/2000/svg"><g></svg>',
};

function docker(name) {
  return async () => {
    const backend = await DockerBackend.open(SandboxConfig.parse({ baseImage: TEST_IMAGE }));
    return { backend, image: await backend.image(name, () => {}, new AbortController().signal) };
  };
}

function judgesTheTrackers(bench) {
  test.each([
    ["sound", true, /^index.html loaded with no errors/],
    ["bareL", false, /^Console error: .*<path> attribute d: .* L"/],
    ["notANumber", false, /^Console error: .*<circle> attribute cx: .*NaN/],
  ])("the tracker %s passes: %s", async (name, passed, output) => {
    const run = await bench.check({ "index.html": TRACKERS[name] }, TRACKER_CHECK);
    expect(run.output).toMatch(output);
    expect(run).toMatchObject({
      passed,
      evidence: "browser",
      screenshots: [{ id: run.screenshotIds[0], mediaType: "image/png" }],
    });
  });
}

describe.skipIf(!HAS_DOCKER)("in Docker", () => {
  describe("with the browser image", () =>
    judgesTheTrackers(checkBench({ open: docker(TEST_IMAGE ? `${TEST_IMAGE}-browser` : BROWSER_IMAGE) })));

  describe("with an image that has no browser", () => {
    const bench = checkBench({ open: docker(TEST_IMAGE) });

    test("the check says what to install", async () => {
      expect(await bench.run(TRACKER_CHECK)).toMatchObject({
        passed: false,
        exitCode: 127,
        output: expect.stringContaining("Install"),
      });
    });

    test("per-test results are read as in bubblewrap", async () => {
      const run = await bench.check({ "a.test.js": 'require("node:test")("a", () => {})' }, "node --test");
      expect(run.tests).toEqual([{ id: "a.test.js > a", name: "a", file: "a.test.js", status: "passed" }]);
    });
  });
});

describe("in bubblewrap", () => {
  const bench = checkBench();
  const open = (files, browser, rest) =>
    bench.check(files, { browser: { page: "index.html", waitSeconds: 0.1, ...browser }, ...rest });
  judgesTheTrackers(bench);

  test("every kind of fault is named, and text that is hidden or faked is missing", async () => {
    const page = `<p hidden>Hidden</p><img src="gone.png"><img src="known.png"><img src="torn.svg"><img src="fine.svg">
      <script>console.error("logged", 1); console.warn("only a warning"); Promise.reject(new Error("rejected")); new Worker("worker.js");
      fetch("https://outside.test/data").catch(() => {});
      Object.defineProperty(HTMLElement.prototype, "innerText", { get: () => "Faked" }); alert("hello"); missing();</script>`;
    const browser = { expectText: ["Hidden", "Faked"], ignore: ["known.png"], waitSeconds: 1 };
    const { output, passed } = await open(
      { ...SVG, "index.html": page, "worker.js": "throw new Error('in a worker')" },
      browser,
    );
    expect(passed).toBe(false);
    for (const expected of [
      "Console error: logged 1 (index.html:2)",
      "Uncaught exception: ReferenceError: missing is not defined",
      "Uncaught exception: Error: rejected",
      "Error: in a worker",
      "Malformed SVG: torn.svg",
      "Failed request: gone.png (404)",
      /Failed request: https:\/\/outside.test\/data .*needs a stub/,
      'Missing text: "Hidden"',
      'Missing text: "Faked"',
    ]) {
      expect(output).toMatch(expected);
    }
    expect(output).not.toMatch(/warning|known.png|fine.svg|favicon/);
  });

  test("a page that is a torn SVG file fails", async () => {
    expect((await open(SVG, { page: "torn.svg" })).output).toMatch(/^Malformed SVG: torn.svg: error on line 1/);
  });

  test("a built page finds its assets, and may show its text late, in capitals or in a web component", async () => {
    const files = {
      "src/index.html":
        '<h1 style="text-transform: uppercase">Shop</h1><p></p><script type="module" src="/assets/app.js"></script>',
      "src/assets/app.js": `document.createElement("canvas").getContext("webgl").clear(0);
        const { status } = await fetch("https://api.test/me", { method: "PUT", headers: { "x-key": "1" } });
        setTimeout(() => { document.querySelector("p").attachShadow({ mode: "open" }).innerHTML = "<b>Got " + status + location.hash + "</b>"; }, 500);`,
    };
    const browser = {
      page: "dist#cart",
      start: "cp -r src dist",
      expectText: ["Shop", "Got 401#cart"],
      stubs: { "https://api.test/me": { status: 401 } },
    };
    expect((await open(files, browser)).output).toBe("dist#cart loaded with no errors.\n");
  });

  test("a server is started, waited for and ended", async () => {
    const server =
      'setTimeout(() => require("http").createServer((_, out) => out.end("<p>Served</p>")).listen(4100), 300)';
    const run = await open(
      { "server.js": server },
      { page: "http://localhost:4100/", start: "node server.js", expectText: ["Served"] },
    );
    expect(run).toMatchObject({
      passed: true,
      command: "open http://localhost:4100/ in a browser, after: node server.js",
    });
    expect((await bench.run("pgrep -l 'node|chromium' -r R,S,D; ls -d /tmp/*chromium* 2>/dev/null")).output).toBe("");
  });

  test.each([
    [{}, "There is no page at index.html."],
    [
      { page: "http://localhost:4100/", start: "echo no port; exit 3" },
      "ended with 3. The command's last output:\nno port",
    ],
  ])("%j fails with its cause", async (browser, cause) => {
    expect(await open({}, browser)).toMatchObject({
      passed: false,
      exitCode: 1,
      output: expect.stringContaining(cause),
    });
  });

  test("a server that never answers runs out of time", async () => {
    const run = await open({}, { page: "http://localhost:4100/", start: "sleep 999" }, { timeoutMinutes: 0.005 });
    expect(run).toMatchObject({ passed: false, timedOut: true, output: expect.stringContaining("for the server") });
  });
});

describe.each([
  ["bubblewrap", undefined, true],
  ["Docker", docker(TEST_IMAGE ? `${TEST_IMAGE}-browser` : BROWSER_IMAGE), HAS_DOCKER],
])("in %s, with an authority of the sandbox's own", (_name, open, isAvailable) => {
  describe.skipIf(!isAvailable)("a page", () => {
    const bench = checkBench({ open, env: { HTTPS_PROXY: "http://127.0.0.1:4101" } });
    // It stands in for the proxy too, and leads every tunnel back to itself.
    const server = `const read = (path) => require("fs").readFileSync(path);
      const page = ["good", "wrong"].map((host) => '<script src="https://' + host + '.test/a.js"></script>').join("");
      require("http").createServer().on("connect", (_, socket) => {
        socket.on("error", () => {}).write("HTTP/1.1 200 OK\\r\\n\\r\\n");
        site.emit("connection", socket);
      }).listen(4101);
      const site = require("https").createServer({ key: read("key"), cert: read("cert") }, ({ url }, out) =>
        out.end(url === "/" ? "<html>" + page : "document.write('Trusted')")).listen(4100);`;
    const issue = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";

    test("loads what that authority has signed, and only under the right name", async () => {
      await bench.check(
        { "server.js": server },
        `${issue} -subj /CN=Company -keyout ca.key -out ca; cat ca >>$SSL_CERT_FILE
        ${issue} -subj /CN=site -keyout key -out cert -CA ca -CAkey ca.key -addext subjectAltName=DNS:localhost,DNS:good.test`,
      );
      const browser = { page: "https://localhost:4100/", start: "node server.js", expectText: ["Trusted"] };
      const { output } = await bench.run({ browser: { ...browser, waitSeconds: 0 } });
      expect(output).toMatch(/^Failed request: https:..wrong.test.a.js \(its certificate is refused: Hostname.*\n$/);
    });
  });
});

test.each([
  ["https://a.test/x", "https://a.test/x?q=1", true],
  ["https://a.test", "https://a.test/", true],
  ["https://a.test/x", "https://a.test/xy", false],
  ["https://a.test/x", "https://aXtest/x", false],
  ["https://a.test/x?q=2", "https://a.test/x?q=1", false],
  ["https://*.a.test/*.png", "https://tile.a.test/1/2.png", true],
  ["/api/*", "http://localhost:3000/api/users", true],
])("the stub %s fits %s: %s", (pattern, url, fits) => {
  expect(stubFor({ [pattern]: {} }, url) !== undefined).toBe(fits);
});

test.each([
  [{ browser: { page: "a.html", expectTxt: ["a"] } }, 'did you mean "expectText"'],
  [{ browser: { page: "localhost:3000" } }, "such as http://localhost:3000/"],
  [{ browser: { page: "../a.html" } }, "must be a file in the repository"],
  [{ browser: { page: "a.html", stubs: { "/a": { body: "", json: 1 } } } }, "only one of"],
  [{ run: "a", reprot: "a.xml" }, 'did you mean "report"'],
  [{ run: "a", files: { "../a": "" } }, "inside the repository"],
  [{}, "run: is required"],
])("the check %j is refused", (check, message) => {
  expect(() => parseInput(Check, { name: "a", ...check })).toThrow(message);
});
