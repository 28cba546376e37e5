import { randomBytes } from "node:crypto";
import { existsSync, linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import envPaths from "env-paths";
import { InputError, messageOf } from "../domain/errors.ts";

export function homeFolder(): string {
  return resolve(process.env.PULLWRIGHT_HOME || envPaths("pullwright", { suffix: "" }).data);
}

export function createHome(): string {
  const home = homeFolder();
  try {
    mkdirSync(home, { recursive: true, mode: 0o700 });
  } catch (error) {
    throw new InputError(
      `Could not make the home folder: ${messageOf(error)}. Set PULLWRIGHT_HOME to one that you can write.`,
    );
  }
  return home;
}

export function knownToken(): string | undefined {
  const file = join(homeFolder(), "token");
  return process.env.PULLWRIGHT_TOKEN?.trim() || (existsSync(file) ? readFileSync(file, "utf8").trim() : undefined);
}

/** The admin token, made on first use. */
export function adminToken(): string {
  const known = knownToken();
  if (known) return known;
  const file = join(createHome(), "token");
  const draft = `${file}.${process.pid}`;
  writeFileSync(draft, `pw_${randomBytes(24).toString("base64url")}\n`, { mode: 0o600 });
  try {
    // Unlike a rename, this leaves alone the token of a process that was quicker.
    linkSync(draft, file);
  } catch (error) {
    if (!knownToken())
      throw new InputError(`${file} holds no token. Delete it to have a new one made.`, { cause: error });
  } finally {
    rmSync(draft);
  }
  return adminToken();
}
