import type { Mirror } from "./mirror.ts";

/** Merges with no checkout. The patch applies to `onto`, and holds conflict markers where the two disagree. */
export async function mergeOnto(
  mirror: Mirror,
  commit: string,
  onto: string,
): Promise<{ patch: Buffer; conflicts: string[] }> {
  // With --stdin a conflict is a result, and not a failure of the command.
  const result = await mirror.git(["merge-tree", "--stdin", "--name-only", "--no-messages"], {
    input: `${onto} ${commit}\n`,
  });
  const [, tree = "", ...paths] = String(result).split("\0");
  return { patch: await patchBetween(mirror, onto, tree), conflicts: paths.filter(Boolean) };
}

export function patchBetween(mirror: Mirror, from: string, to: string): Promise<Buffer> {
  return mirror.git(["diff-tree", "-r", "-p", "--binary", from, to]);
}
