import { join, posix } from "node:path";
import type { Mirror } from "../../workspace/mirror.ts";
import type { Version } from "./diff.ts";
import { blendFor } from "./mixed-files.ts";
import type { ChangedFile, Role } from "./roles.ts";

/** A commit to run the checks on. Two with one tree share a run. */
export interface Subject {
  commit: string;
  tree: string;
}

/** What a file is to hold in a variant: a version that git has, a new text, or, as `undefined`, nothing. */
export type Choice = (file: ChangedFile) => Version | string | undefined;

/** The change, with the files of these roles as the base had them. */
export function restoring(...roles: Role[]): Choice {
  return ({ path, role, before, after }) => {
    if (roles.includes(role)) return before;
    const blend = blendFor(path);
    const isManifest = role === "manifest";
    if (!blend || !(after || isManifest) || !roles.includes(isManifest ? "harness" : "test")) return after;
    return blend(after?.text ?? "", before?.text ?? "") || after;
  };
}

/** The base's source under the change's tests, harness and dependencies. */
export function baseSourceOf(files: ChangedFile[]): Choice {
  // A package that the change brings along is a dependency, which would not install without its files.
  const packages = files.flatMap(({ path, role, before }) =>
    role === "manifest" && !before ? `${posix.dirname(path)}/` : [],
  );
  return ({ path, role, before, after }) => {
    if (role !== "source" || (!before && packages.some((folder) => path.startsWith(folder)))) return after;
    return (before && after && blendFor(path)?.(before.text, after.text)) ?? before;
  };
}

/** Makes a commit in the mirror that is never published. */
export async function variantOf(
  mirror: Mirror,
  base: Subject,
  change: Subject,
  files: ChangedFile[],
  choose: Choice,
): Promise<Subject> {
  const entries: string[] = [];
  let isChange = true;
  for (const file of files) {
    const version = await stored(mirror, file, choose(file));
    isChange &&= version === file.after;
    if (version === file.before) continue;
    entries.push(`${version?.mode ?? 0} ${version?.id ?? "0".repeat(base.tree.length)}\t${file.rawPath}\0`);
  }
  if (isChange) return change;
  if (entries.length === 0) return base;
  const tree = await mirror.withScratch(async (folder) => {
    const env = { GIT_INDEX_FILE: join(folder, "index") };
    await mirror.git(["read-tree", base.commit], { env });
    await mirror.git(["update-index", "-z", "--index-info"], { env, input: Buffer.from(entries.join(""), "latin1") });
    return mirror.text(["write-tree"], { env });
  });
  // It has the change's own author, date and message, so the code under test cannot tell from them which run it is in.
  const object = String(await mirror.git(["cat-file", "commit", change.commit])).replace(/^tree \w+/, `tree ${tree}`);
  return { tree, commit: await mirror.text(["hash-object", "-t", "commit", "-w", "--stdin"], { input: object }) };
}

async function stored(
  mirror: Mirror,
  { before, after }: ChangedFile,
  choice: ReturnType<Choice>,
): Promise<Pick<Version, "mode" | "id"> | undefined> {
  if (typeof choice !== "string") return choice;
  const known = [after, before].find((version) => version?.text === choice);
  if (known) return known;
  return { mode: after?.mode ?? "100644", id: await mirror.text(["hash-object", "-w", "--stdin"], { input: choice }) };
}
