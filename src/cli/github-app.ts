import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { stringify } from "yaml";
import { InputError, messageOf } from "../domain/errors.ts";
import { HttpUrl, Name } from "../domain/fields.ts";
import { parseInput } from "../domain/parse.ts";
import { type CreatedApp, manifestOf, redeemCode } from "../forge/github-manifest.ts";
import { createHome } from "./home.ts";
import { loadConfig } from "./service/load-config.ts";

interface Options {
  org?: string;
  name?: string;
  publicUrl?: string;
  githubUrl: string;
  port: number;
}

/** GitHub's manifest flow: a page of ours posts the manifest, and GitHub sends the browser back with a code. */
export async function createGitHubApp(options: Options): Promise<void> {
  const config = await loadConfig();
  const githubUrl = parseInput(HttpUrl, options.githubUrl, () => "--github-url: ");
  const publicUrl = parseInput(HttpUrl.optional(), options.publicUrl ?? config.publicUrl, () => "--public-url: ");
  const org = parseInput(Name.optional(), options.org, () => "--org: ");
  const forge = Object.entries(config.forges).find(([, { url }]) => url === githubUrl)?.[0] ?? "github";
  const home = createHome();

  const server = createServer();
  await once(server.listen(options.port, "127.0.0.1"), "listening").catch((cause) => {
    throw new InputError(`Could not listen: ${messageOf(cause)}. Choose another --port.`, { cause });
  });
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  // Any page in the browser can reach this port, so the secret is needed both to see the form and to bring a code.
  const state = randomBytes(16).toString("hex");
  const form = formPage(`${githubUrl}${org ? `/organizations/${org}` : ""}/settings/apps/new?state=${state}`, {
    name: options.name ?? `pullwright-${org ?? randomBytes(3).toString("hex")}`.slice(0, 34),
    homeUrl: publicUrl ?? githubUrl,
    redirectUrl: `${origin}/created`,
    webhookUrl: publicUrl && `${publicUrl}/v1/webhooks/${forge}`,
  });
  if (!publicUrl) console.log("With no --public-url the App gets no webhooks: labels and comments will start nothing.");
  console.log(`Open this in a browser that is signed in to GitHub:\n\n  ${origin}/?state=${state}\n`);

  await new Promise<void>((resolve) => {
    server.on("request", async (request, response) => {
      const query = new URLSearchParams(request.url?.split("?")[1]);
      const code = query.get("code");
      if (query.get("state") !== state) return response.writeHead(404).end("Open the link that the command printed.");
      if (!code) return response.writeHead(200, { "content-type": "text/html; charset=utf-8" }).end(form);
      try {
        const app = await redeemCode(githubUrl, code);
        console.log(nextSteps(app, await saveSecrets(home, app), forge, githubUrl));
        response.writeHead(303, { location: `${app.url}/installations/new` }).end(resolve);
      } catch (error) {
        response.writeHead(502, { "content-type": "text/plain" }).end(`${messageOf(error)}. Reload to try again.`);
      }
    });
  });
  server.close().closeAllConnections();
}

function formPage(action: string, app: Parameters<typeof manifestOf>[0]): string {
  const escaped = (text: string): string => text.replace(/[&"<>]/g, (char) => `&#${char.charCodeAt(0)};`);
  return `<!doctype html><html lang="en"><title>Create Pullwright's GitHub App</title>
<form method="post" action="${escaped(action)}" style="font: 1.1rem system-ui; margin: 4rem auto; max-width: 32rem">
<p>GitHub will ask you to confirm the App, and then to choose its repositories. Its key stays on this machine.</p>
<input type="hidden" name="manifest" value="${escaped(JSON.stringify(manifestOf(app)))}">
<button style="font: inherit">Go on to GitHub</button></form></html>`;
}

/** One line each, with no quotes or spaces, so that a shell, systemd and Docker read the file alike. */
async function saveSecrets(home: string, { id, privateKey, webhookSecret }: CreatedApp): Promise<string> {
  const file = join(home, `github-app-${id}.env`);
  const secrets = `GITHUB_APP_KEY=${btoa(privateKey)}\n${webhookSecret ? `GITHUB_WEBHOOK_SECRET=${webhookSecret}\n` : ""}`;
  await writeFile(file, secrets, { mode: 0o600 });
  return file;
}

function nextSteps({ id, url, webhookSecret }: CreatedApp, file: string, forge: string, githubUrl: string): string {
  const app = { id, privateKeyEnv: "GITHUB_APP_KEY" };
  const entry = { url: githubUrl, app, webhookSecretEnv: webhookSecret ? "GITHUB_WEBHOOK_SECRET" : undefined };
  return `The App is created.

1. Install it on your repositories: ${url}/installations/new
2. Give every Pullwright process the variables in ${file}
3. Put this in the config:

${stringify({ forges: { [forge]: entry } })}`;
}
