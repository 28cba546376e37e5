import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { chmodSync, readFileSync } from "node:fs";
import { createServer as createPlainServer } from "node:http";
import { createServer } from "node:https";
import { join } from "node:path";
import { initRepo } from "../support/repos.ts";
import { scratchFolder } from "../support/scratch.ts";
import { close, listen } from "../support/servers.ts";

export const REGISTRY_TOKEN = "registry-secret-5f2c9d81e7";

function archive(command, files) {
  const cwd = initRepo(scratchFolder(), files);
  execFileSync("sh", ["-c", `git archive -o out ${command} HEAD`], { cwd });
  return readFileSync(join(cwd, "out"));
}

/** One package in each format. */
function contents(url) {
  const manifest = { name: "@acme/lib", version: "1.0.0", dist: { tarball: `${url}/private/npm/lib.tgz` } };
  const wheel = "acme-1.0-py3-none-any.whl";
  const goMod = "module acme.test/lib\n";
  return {
    "npm/@acme%2flib": JSON.stringify({ "dist-tags": { latest: "1.0.0" }, versions: { "1.0.0": manifest } }),
    "npm/lib.tgz": archive("--format=tgz --prefix=package/", {
      "package.json": JSON.stringify(manifest),
      "index.js": "module.exports = 'from npm';",
    }),
    "simple/acme/": `<a href="../../files/${wheel}">${wheel}</a>`,
    [`files/${wheel}`]: archive("--format=zip", {
      "acme.py": "print('from the index')",
      "acme-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: acme\nVersion: 1.0\n",
      "acme-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
      "acme-1.0.dist-info/RECORD": "",
    }),
    "go/acme.test/lib/@v/v1.0.0.info": '{"Version":"v1.0.0"}',
    "go/acme.test/lib/@v/v1.0.0.mod": goMod,
    "go/acme.test/lib/@v/v1.0.0.zip": archive("--format=zip --prefix=acme.test/lib@v1.0.0/", { "go.mod": goMod }),
    "maven/acme/parent/1/parent-1.pom":
      "<project><modelVersion>4.0.0</modelVersion><groupId>acme</groupId><artifactId>parent</artifactId><version>1</version><packaging>pom</packaging></project>",
    whoami: `${"padding ".repeat(20_000)}you are ${REGISTRY_TOKEN}`,
  };
}

/** Node's download site, with a release 19.1.2, and a 19.1.3 that is not what its checksum says. */
export async function startNodeReleases() {
  const folder = initRepo(scratchFolder(), { "bin/node": "#!/bin/sh\necho v19.1.2" });
  chmodSync(join(folder, "bin/node"), 0o755);
  const build = execFileSync("tar", ["-cz", "./bin"], { cwd: folder });
  const sum = createHash("sha256").update(build).digest("hex");
  const server = createPlainServer(({ url }, response) => {
    const [, version] = /^\/(v19\.1\.[23])\//.exec(url) ?? [];
    if (!version) return response.writeHead(404).end();
    if (url.endsWith(".txt")) return response.end(`${sum}  node-${version}-linux-${process.arch}.tar.gz\n`);
    response.end(version === "v19.1.2" ? build : "something else");
  });
  return { url: await listen(server), stop: () => close(server) };
}

/** An HTTPS registry that wants the token below /private/, and takes uploads from anybody. */
export async function startRegistry() {
  const folder = scratchFolder();
  const [key, cert] = [join(folder, "key.pem"), join(folder, "cert.pem")];
  const request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=registry -days 2";
  const args = [...request.split(" "), "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", cert];
  execFileSync("openssl", args, { stdio: "pipe" });
  const requests = [];
  let files;
  const server = createServer(
    { key: readFileSync(key), cert: readFileSync(cert) },
    ({ method, url, headers }, response) => {
      const hasToken = headers.authorization === `Bearer ${REGISTRY_TOKEN}`;
      requests.push({ method, url, hasToken });
      if (method !== "GET" || !url.startsWith("/private/")) return response.end("open to all");
      const content = files[url.slice("/private/".length)];
      response
        .writeHead(hasToken ? (content ? 200 : 404) : 401, { "content-type": "text/html" })
        .end(hasToken ? content : "");
    },
  );
  const sockets = new Set();
  server.on("connection", (socket) => sockets.add(socket));
  const url = (await listen(server)).replace("http", "https");
  files = contents(url);
  return { url, host: new URL(url).host, cert, requests, sockets, stop: () => close(server) };
}
