import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { InputError, messageOf } from "../domain/errors.ts";
import { oneLine } from "../domain/text.ts";

const TIMEOUT_MS = 30_000;

/** Signs a commit object as git does with `gpg.format=ssh`. It happens before the gate, since it changes the commit's id. */
export async function signed(object: string, keyFile: string): Promise<string> {
  const { PATH, SSH_AUTH_SOCK } = process.env;
  // Nobody is there to type a passphrase.
  const env = { PATH, SSH_AUTH_SOCK, SSH_ASKPASS: "false", SSH_ASKPASS_REQUIRE: "force" };
  const signing = promisify(execFile)("ssh-keygen", ["-q", "-Y", "sign", "-n", "git", "-f", keyFile], {
    env,
    timeout: TIMEOUT_MS,
  });
  signing.child.stdin?.on("error", () => {}).end(object);
  const { stdout } = await signing.catch((cause) => {
    const fix = "It must be a private SSH key with no passphrase, on a worker that has ssh-keygen";
    throw new InputError(
      `author.signingKeyFile: could not sign: ${oneLine(cause.stderr || messageOf(cause), 200)}. ${fix}.`,
      { cause },
    );
  });
  return object.replace("\n\n", () => `\ngpgsig ${stdout.trim().replaceAll("\n", "\n ")}\n\n`);
}
