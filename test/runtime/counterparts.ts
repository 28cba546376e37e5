import { existsSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";
import { parse } from "yaml";

/** Where scripts/testbed.sh puts the heavy programs: under /usr, which a bubblewrap sandbox can read. */
const TESTBED = "/usr/local/lib/pullwright-testbed/node_modules";

export const OPENCODE = `${TESTBED}/opencode-linux-${process.arch}/bin/opencode`;
export const PLAYWRIGHT_MCP = `${TESTBED}/@playwright/mcp/cli.js`;

export const installed = (...paths) => paths.every((path) => existsSync(path));
export const beside = (path) => fileURLToPath(new URL(path, import.meta.url));

/** A program as one file, which a test's repository can carry into the sandbox. */
export function bundled(entry) {
  const banner = { js: 'import { createRequire } from "node:module"; const require = createRequire(import.meta.url);' };
  const options = { bundle: true, platform: "node", format: "esm", minify: true, write: false, banner };
  return buildSync({ entryPoints: [entry], ...options }).outputFiles[0].text;
}

export const dataOf = (job, type) => job.events.filter((event) => event.type === type).map(({ data }) => data);
export const toolNames = (request) => request.body.tools.map((tool) => tool.function.name);
export const recipe = (name) => parse(readFileSync(beside(`../../examples/agents/${name}.yaml`), "utf8"));
