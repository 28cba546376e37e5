import { randomBytes } from "node:crypto";
import { JobFailure } from "../domain/errors.ts";
import { shellQuote } from "../domain/text.ts";
import { STATE } from "../sandbox/layout.ts";
import { CommandError, type Sandbox } from "../sandbox/sandbox.ts";

// The change may have put anything at a file's path or on the way to it, such as a link to where the content is lost.
// So the first part of the path that is not a folder to write in is moved aside, and is all that need be removed later.
const PLACE = `
place() {
  local first= rest=$1
  while [[ $rest == */* && -d ./$first\${rest%%/*} && ( ! -L ./$first\${rest%%/*} || -w ./$first\${rest%%/*} ) ]]; do first+=\${rest%%/*}/; rest=\${rest#*/}; done
  first=./$first\${rest%%/*}
  chmod u+w "\${first%/*}"
  printf %s "$first" >$2.path
  if [[ -e $first || -L $first ]]; then mv "$first" $2; fi
  mkdir -p "$(dirname "./$1")"
  printf %s "$3" >"./$1"
  if [[ $3 == '#!'* ]]; then chmod +x "./$1"; fi
}`;

/** Runs `action` with the files in the workspace, and then puts back what was there, so that no other check sees them. */
export async function withFiles<Result>(
  sandbox: Sandbox,
  files: Record<string, string>,
  action: () => Promise<Result>,
): Promise<Result> {
  const aside = `${STATE}/${randomBytes(8).toString("hex")}`;
  const entries = Object.entries(files).map(([path, content], index) => ({ path, content, slot: `${aside}/${index}` }));
  if (entries.length === 0) return action();
  const run = (lines: string[]): Promise<Buffer> =>
    sandbox.capture("bash --norc", { cwd: sandbox.cwd, input: lines.join("\n") });
  const placing = entries.map(({ path, content, slot }) => `place ${shellQuote(path)} ${slot} ${shellQuote(content)}`);
  await run([`set -e; mkdir -p ${aside}`, PLACE, ...placing]).catch((cause) => {
    if (!(cause instanceof CommandError)) throw cause;
    throw new JobFailure(
      "setup_failed",
      "A check's files could not be placed. They need a workspace that can be written.",
      { cause },
    );
  });
  const result = await action();
  const restoring = entries.map(({ slot }) => `first=$(<${slot}.path) && rm -rf "$first" && mv ${slot} "$first"`);
  await run([...restoring.reverse(), `rm -rf ${aside}; true`]);
  return result;
}
