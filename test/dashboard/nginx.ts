import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { findProgram } from "../support/browser.ts";
import { scratchFolder } from "../support/scratch.ts";
import { freePort, startProgram } from "../support/servers.ts";

export async function startNginx(locations) {
  const [folder, port] = [scratchFolder(), await freePort()];
  mkdirSync(join(folder, "logs"));
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((name) => `${name}_temp_path ${name};`);
  writeFileSync(
    join(folder, "nginx.conf"),
    `daemon off; master_process off; pid nginx.pid; error_log stderr notice; events {}
     http { access_log off; ${temporary.join(" ")} server { listen 127.0.0.1:${port}; ${locations} } }`,
  );
  const nginx = await startProgram(
    findProgram("nginx", "/usr/sbin/nginx"),
    ["-p", folder, "-c", "nginx.conf"],
    /getrlimit|nginx\/\d/,
  );
  return { url: `http://127.0.0.1:${port}`, stop: () => nginx.stop() };
}
