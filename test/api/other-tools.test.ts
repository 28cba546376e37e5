import { execFile, execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { promisify } from "node:util";
import { Agent, fetch as fetchWith } from "undici";
import { afterAll, beforeAll, expect, test } from "vitest";
import { makeRepo } from "../support/app.ts";
import { cli } from "../support/cli.ts";
import { BIN, prepareDeployment, TOKEN } from "../support/deployment.ts";
import { FIX } from "../support/repos.ts";
import { scratchFolder } from "../support/scratch.ts";
import { bash, say, stall } from "../support/scripted-model.ts";
import { close, freePort, listen, startProgram } from "../support/servers.ts";

const PYTHON = `
import json, sys, typing
from pullwright import ApiError, Client, Receipt
repo, model, stalling = sys.argv[1:]
client = Client()
job = client.submit(repo, "Fix the confidential sum.", key="clé", model=model)
again = client.submit(repo, "Fix the confidential sum.", key="clé", model=model)
seqs = [event["seq"] for event in client.stream(job["id"])]
receipt = client.wait(job["id"], timeout=60)
errors = []
for fail in (lambda: client.receipt("none"), lambda: client.wait(client.submit(repo, "Hang.", model=stalling)["id"], 0)):
    try:
        fail()
    except (ApiError, TimeoutError) as error:
        errors.append(str(error))
print(json.dumps({
    "isSame": again["id"] == job["id"], "hasNoGap": seqs == list(range(1, len(seqs) + 1)), "count": len(seqs),
    "outcome": receipt["outcome"], "errors": errors, "absent": sorted(set(Receipt.__annotations__) - set(receipt)),
}))`;

let deployment, server, url, certFile, dispatcher;
let traces = "";
const collector = createServer(async (request, response) => {
  const body = await buffer(request);
  traces += `${request.url} ${body.toString("latin1")}`;
  response.end();
});
const get = (path, init = {}) =>
  fetchWith(url + path, { dispatcher, headers: { authorization: `Bearer ${TOKEN}` }, ...init });

// The built program, serving its own certificate.
beforeAll(async () => {
  const [folder, port] = [scratchFolder(), await freePort()];
  [url, certFile] = [`https://127.0.0.1:${port}`, join(folder, "cert.pem")];
  const request =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem -subj /CN=test";
  execFileSync("openssl", [...request.split(" "), "-addext", "subjectAltName=IP:127.0.0.1"], {
    cwd: folder,
    stdio: "pipe",
  });
  dispatcher = new Agent({ connect: { ca: readFileSync(certFile) } });
  const config = { publicUrl: url, server: { tls: { certFile, keyFile: join(folder, "key.pem") } } };
  deployment = await prepareDeployment({ storage: "postgres", config });
  const env = {
    ...process.env,
    ...deployment.env,
    PULLWRIGHT_LOG: "info",
    OTEL_EXPORTER_OTLP_ENDPOINT: await listen(collector),
  };
  server = await startProgram(process.execPath, [BIN, "serve", "--port", String(port)], /worker is ready/, { env });
});
afterAll(() => Promise.all([server.stop(), deployment.stop(), close(collector), dispatcher.close()]));

test("the Python client submits, streams and waits, and the job is traced without its text", async () => {
  const models = [[bash(FIX), say("Fixed.")], [stall()]].map((steps) => deployment.model.script(steps).model);
  const env = {
    PULLWRIGHT_URL: url,
    PULLWRIGHT_TOKEN: TOKEN,
    SSL_CERT_FILE: certFile,
    PYTHONPATH: "sdk/python",
    no_proxy: "*",
  };
  const { stdout } = await promisify(execFile)("python3", ["-B", "-c", PYTHON, makeRepo(), ...models], {
    env: { ...process.env, ...env },
  });
  const result = JSON.parse(stdout);
  expect(result).toMatchObject({ isSame: true, hasNoGap: true, outcome: "branch_pushed", absent: [] });
  expect(result.count).toBeGreaterThan(10);
  expect(result.errors).toEqual([expect.stringContaining('no job "none"'), expect.stringContaining("has not ended")]);

  await expect.poll(() => traces).toContain("branch_pushed");
  for (const part of ["/v1/traces", "execute_tool bash", "gen_ai.usage.input_tokens", "publish"])
    expect(traces).toContain(part);
  expect(traces).not.toMatch(/confidential|sed -i/);
});

test("over TLS the cookie is Secure, and commands on the machine still reach the server", async () => {
  const token = (await cli(deployment.env, "tokens", "create", "ci", "--role", "submit")).stdout.trim();
  const headers = { "content-type": "application/json", "x-pullwright-client": "1" };
  const signIn = () => get("/v1/session", { method: "POST", headers, body: JSON.stringify({ token }) });
  expect((await signIn()).headers.get("set-cookie")).toContain("; Secure");
  await cli(deployment.env, "tokens", "revoke", "ci");
  expect((await signIn()).status).toBe(401);
  expect((await cli(deployment.env, "tokens", "list")).stdout).toMatch(/ci +submit +\S+ +revoked +all/);
  expect(server.output).not.toContain(token);
});

test("the example dashboard and alerts use only metrics that exist", async () => {
  const metrics = await (await get("/metrics")).text();
  const examples = ["grafana.json", "alerts.yaml"].map((name) => readFileSync(`examples/monitoring/${name}`, "utf8"));
  const used = examples.join().match(/pullwright_\w+/g);
  expect(used.length).toBeGreaterThan(10);
  for (const name of used) expect(metrics).toMatch(new RegExp(`^${name}[ {]`, "m"));
});
