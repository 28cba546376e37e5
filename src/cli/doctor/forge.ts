import { join } from "node:path";
import type { Config } from "../../domain/config.ts";
import { messageOf } from "../../domain/errors.ts";
import type { ForgeConfig } from "../../domain/forge.ts";
import { locateRepo } from "../../domain/repo.ts";
import { plural } from "../../domain/text.ts";
import { ForgeError } from "../../forge/forge.ts";
import { type Forges, secretVariable } from "../../forge/forges.ts";
import { remoteOf } from "../../worker/prepare/plan.ts";
import { Mirror } from "../../workspace/mirror.ts";
import { createHome } from "../home.ts";

const GIVE_ACCESS = "Give the credential write access.";

export async function examineForge(name: string, config: ForgeConfig, forges: Forges): Promise<string> {
  forges.requireCredential(name);
  const forge = await forges.get(name);
  const [login, repos] = await Promise.all([forge.ownLogin(), forge.listRepositories()]).catch((error) =>
    failWith(error, fixFor(error, name, config)),
  );
  if (repos.length === 0) throw new Error("The credential reaches no repository. Grant it some, or install the app.");
  const { webhookSecretEnv } = config;
  const isDeaf = webhookSecretEnv && !forges.secretIn(webhookSecretEnv);
  const webhooks = isDeaf ? ` ${webhookSecretEnv} is not set here; the API needs it to take webhooks.` : "";
  return `${login ?? "The credential"} reaches ${plural(repos.length, "repo")}.${webhooks}`;
}

/** Writes nothing to the repository. */
export async function examineRepo(name: string, config: Config, forges: Forges, signal: AbortSignal): Promise<string> {
  const repo = locateRepo(name, config.forges);
  if (repo.forge) forges.requireCredential(repo.forge.name);
  const remote = remoteOf(repo, { forges });
  const mirror = new Mirror(join(createHome(), "mirrors"), remote, signal);
  const { commit, branch } = await mirror.fetchBase(undefined);
  await mirror
    .git(["push", "--dry-run", remote.url, `${commit}:refs/heads/pullwright/doctor`], { remote })
    .catch((error) => failWith(error, GIVE_ACCESS, "It can be read but not pushed to: "));
  if (!repo.forge) return "It can be read and pushed to.";

  const forge = await forges.get(repo.forge.name);
  // Gitea lets readers push to refs/for/, so it refuses one only when a real push names a branch.
  const login = config.forges[repo.forge.name]?.kind === "gitea" && (await forge.ownLogin());
  if (login && !(await forge.mayWrite(repo.forge.path, { login, isBot: false })))
    throw new Error(`${login} may read it but not push to it. ${GIVE_ACCESS}`);
  await forge
    .findPullRequests(repo.forge.path, branch)
    .catch((error) => failWith(error, "See that they are switched on there.", "Its pull requests cannot be read: "));
  return "It can be read and pushed to, and its pull requests can be read.";
}

function fixFor(error: unknown, name: string, config: ForgeConfig): string {
  const { status, isTransient } = error instanceof ForgeError ? error : { status: undefined, isTransient: false };
  if (status === 403) return "Give the credential the permissions that docs/forges.md lists.";
  if (status === 401 || (!status && !isTransient)) return `Check the credential in ${secretVariable(config)}.`;
  return `Check the kind, url and apiUrl of forges.${name}.`;
}

function failWith(cause: unknown, fix: string, lead = ""): never {
  throw new Error(`${lead}${messageOf(cause).replace(/\.$/, "")}. ${fix}`, { cause });
}
