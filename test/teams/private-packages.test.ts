import { spawnSync } from "node:child_process";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { SANDBOX_DEFAULTS } from "../../src/domain/sandbox.ts";
import { BubblewrapBackend } from "../../src/sandbox/bubblewrap/backend.ts";
import { Sandbox } from "../../src/sandbox/sandbox.ts";
import { resultsOf, startApp } from "../support/app.ts";
import { cli } from "../support/cli.ts";
import { GITHUB_TOKEN, startGitHub } from "../support/github.ts";
import { SOUND } from "../support/repos.ts";
import { scratchFolder } from "../support/scratch.ts";
import { bash, say } from "../support/scripted-model.ts";
import { REGISTRY_TOKEN, startRegistry } from "./registry.ts";

const [registry, impostor, github] = await Promise.all([
  startRegistry(),
  startRegistry(),
  startGitHub(scratchFolder()),
]);
const base = `${registry.url}/private`;
const has = (program) => spawnSync("sh", ["-c", `command -v ${program}`]).status === 0;
const status = (options) => `curl -s -o /dev/null -w '%{http_code} ' ${options}`;
const NODE_PROJECT = {
  "package.json": JSON.stringify({
    dependencies: { "@acme/lib": "1" },
    scripts: { test: "node -e 'require(`@acme/lib`)'" },
  }),
  ".npmrc": `registry=${base}/npm/\n//${registry.host}/private/npm/:_authToken=\${ACME_TOKEN}\n`,
};
const POM = `<project><modelVersion>4.0.0</modelVersion><artifactId>a</artifactId><packaging>pom</packaging>
  <parent><groupId>acme</groupId><artifactId>parent</artifactId><version>1</version></parent>
  <repositories><repository><id>central</id><url>${base}/maven</url></repository></repositories></project>`;
/** In two halves, so that the command itself does not hold it. */
const halves = (secret) => `'${secret.slice(0, 7)}''${secret.slice(7)}'`;

const COMMANDS = {
  search: `env > /tmp/env; grep -rlsaF -e ${halves(REGISTRY_TOKEN)} -e ${halves(GITHUB_TOKEN)} ~ /workspace /tmp /proc/[0-9]*/environ; echo "searched $ACME_TOKEN"`,
  upload: `npm pkg set name=mine version=1.0.0; npm publish 2>&1 | grep -c E403; git checkout -q .; ${status(`-d source ${base}/x`)}; ${status(`-X GET -d source ${base}/x`)}`,
  outside: `${status(`${registry.url}/other`)}; ${status(`--path-as-is ${base}/..%2fother`)}`,
  reflected: `curl -s ${base}/whoami | grep -c 'you are'`,
  impostor: status(`${impostor.url}/private/x`),
  git: `cd /tmp; git clone -q git@127.0.0.1:acme/shared.git && ls shared/sum.sh; git -C shared push -q origin HEAD:new 2>&1 | grep -c 'error: 403'
    git ls-remote ${github.url}/acme/secret.git 2>&1 | grep -c 'error: 403'; ${status(`${github.url}/api/v3/user`)}`,
  python: `python3 -m pip install -q --target /tmp/py -i ${base}/simple acme 2>&1 | grep -i error; python3 /tmp/py/acme.py`,
  go: `cd /tmp; GOPROXY=${base}/go GONOSUMDB=acme.test go mod download -json acme.test/lib@v1.0.0`,
  mvn: `cd /tmp; echo '${POM}' > pom.xml; mvn -B -ntp validate`,
  // A name, unlike the registry's loopback address, can be reached only by way of the proxy.
  mvnByName: `cd /tmp; echo '${POM.replace(base, "https://maven.acme.test").replace("parent</art", "other</art")}' > pom.xml; mvn -B -ntp validate`,
};

let app;
let job;
let said;
beforeAll(async () => {
  github.addRepo("acme/app", NODE_PROJECT);
  github.addRepo("acme/stranger", NODE_PROJECT);
  for (const name of ["acme/shared", "acme/secret"]) github.addRepo(name, SOUND);
  const repos = ["acme/app"];
  const registries = {
    company: { url: `${base}/simple`, tokenEnv: "ACME_TOKEN", repos },
    impostor: { url: impostor.url, tokenEnv: "ACME_TOKEN", repos },
    sources: { git: ["acme/shared"], repos },
  };
  app = await startApp({
    config: { registries, forges: { github: { url: github.url, tokenEnv: "FORGE_TOKEN" } } },
    env: { ACME_TOKEN: REGISTRY_TOKEN, FORGE_TOKEN: GITHUB_TOKEN, NODE_EXTRA_CA_CERTS: registry.cert },
  });
  job = await app.run([...Object.values(COMMANDS).map((command) => bash(command)), say("Done")], { repo: "acme/app" });
  said = Object.fromEntries(Object.keys(COMMANDS).map((name, index) => [name, resultsOf(job)[index]]));
}, 140_000);
afterAll(() => Promise.all([app.stop(), registry.stop(), impostor.stop(), github.stop()]));

describe("a private registry", () => {
  test("serves npm's install", () => {
    expect(job).toMatchObject({ outcome: "no_changes", gate: { passed: true } });
    expect(registry.requests).toContainEqual({ method: "GET", url: "/private/npm/lib.tgz", hasToken: true });
  });

  test.skipIf(!has("pip3"))("serves pip", () => expect(said.python).toContain("from the index"));
  test.skipIf(!has("go"))("serves Go", () => expect(said.go).toContain('"Sum": "h1:'));
  test.skipIf(!has("mvn"))("serves Maven", () => expect(said.mvn).toContain("BUILD SUCCESS"));
  test.skipIf(!has("mvn"))("is not Maven's only way out: it asks the proxy for other hosts", () =>
    expect(job.refusedHosts.map(({ host }) => host)).toContain("maven.acme.test"),
  );

  test("has its token in no sandbox, snapshot or log", () => {
    expect(said.search.trim()).toBe("searched added-by-the-proxy");
    expect(spawnSync("grep", ["-rlaF", REGISTRY_TOKEN, app.home], { encoding: "utf8" }).stdout).toBe("");
    expect(JSON.stringify(job)).not.toContain("[redacted]");
  });

  test("cannot hand its token back", () => {
    expect(registry.requests).toContainEqual({ method: "GET", url: "/private/whoami", hasToken: true });
    expect(said.reflected).toMatch(/^0/);
  });

  test("takes no upload, and the receipt says what would allow one", () => {
    expect(said.upload).toMatch(/^[1-9]\n403 403/);
    expect(registry.requests.filter(({ method, url }) => method !== "GET" || url.endsWith("/x"))).toEqual([]);
    expect(job.refusedHosts).toContainEqual({ host: registry.host, fix: expect.stringContaining("downloads only") });
  });

  test("opens nothing else on its host", () => expect(said.outside).toContain("403 403"));

  test("is verified before it gets the token", () => {
    expect([said.impostor.trim(), impostor.requests]).toEqual(["502", []]);
  });
});

test("a named repository can be fetched, by its SSH URL too, but not pushed to, and the rest of the forge stays shut", () => {
  expect(said.git.trim()).toBe("shared/sum.sh\n1\n1\n403");
});

test("check takes a glob, and a repository that is not listed gets no access", async () => {
  const before = registry.requests.length;
  const { code, stdout } = await cli(
    app.env,
    "check",
    "acme/s*",
    "!acme/secret",
    "--setup",
    `curl -sSf ${base}/x`,
    "--test",
    "true",
    "--json",
  );
  const items = JSON.parse(stdout).items.map(({ repo, stage }) => [repo, stage]);
  expect([code, items.sort()]).toEqual([
    1,
    [
      ["acme/shared", "setup"],
      ["acme/stranger", "setup"],
    ],
  ]);
  expect(registry.requests.length).toBe(before);
});

/** Runs a command under a policy. Its requests to the registry go through the proxy, as those to a public host would. */
async function outputUnder(policy, command, prepare = () => {}) {
  const backend = await BubblewrapBackend.open(scratchFolder());
  const sandbox = await Sandbox.start(backend, {
    ...{ owner: { jobId: "downloads", attempt: 0 }, image: await backend.image(), mode: "workspace-write" },
    ...{ cwd: "/workspace", env: { NO_PROXY: "", no_proxy: "" }, resources: SANDBOX_DEFAULTS },
    egress: { policy: { anyPublicHost: false, hosts: [], operatorHosts: [registry.host], ...policy }, onRefusal() {} },
    signal: new AbortController().signal,
  });
  prepare(sandbox);
  return (await sandbox.exec(command, { timeoutMs: 60_000 }).finally(() => sandbox.destroy())).output.trim();
}

test("a host that setup used serves downloads only, until allowHosts names it", async () => {
  const command = ["", "-I", "-X PUT -d source"].map((options) => status(`${options} ${registry.url}/a`)).join("; ");
  const answers = (hosts) => outputUnder({ hosts, downloads: ["127.0.0.1"] }, command);
  expect([await answers([]), await answers([registry.host])]).toEqual(["200 200 403", "200 200 200"]);
});

test("a package manager that connects anew for each package shares the proxy's connections", async () => {
  const before = registry.sockets.size;
  const command = `curl -s -H 'Connection: close' '${registry.url}/a[1-60]'`;
  const output = await outputUnder({ anyPublicHost: true, mayPool: true }, command, ({ egress }) =>
    egress.poolConnections(),
  );
  expect(output).toBe("open to all".repeat(60));
  expect(registry.sockets.size - before).toBeLessThan(40);
});
