import { existsSync } from "node:fs";
import { join } from "node:path";
import { JobFailure, messageOf } from "../domain/errors.ts";
import type { Mirror } from "./mirror.ts";
import type { Tree } from "./tree.ts";

const POINTER = /^version https:\/\/git-lfs\.github\.com\/spec\/v1\n(?:.*\n)*?oid sha256:([\da-f]{64})\n/;
const POINTER_BYTES = { min: 120, max: 1024 };

/** Stands in for git-lfs inside a sandbox, which gets the objects from us and so needs no network or credential. */
export const LFS_FILTER = `
held=$(mktemp); trap 'rm -f "$held"' EXIT; cat > "$held"
id=$(head -c 1024 "$held" | LC_ALL=C sed -n 's/^oid sha256:\\([0-9a-f]\\{64\\}\\)$/\\1/p')
if [ "$1" = smudge ] && [ -f "\${0%/*}/lfs/$id" ]; then cat "\${0%/*}/lfs/$id"
elif [ "$1" = smudge ] || [ -n "$id" ] || [ ! -s "$held" ]; then cat "$held"
else printf 'version https://git-lfs.github.com/spec/v1\\noid sha256:%s\\nsize %s\\n' $(sha256sum < "$held" | cut -c1-64) $(wc -c < "$held")
fi`;

export function lfsObjectFile(mirror: Mirror, id: string): string {
  return join(mirror.folder, "lfs/objects", id.slice(0, 2), id.slice(2, 4), id);
}

/** Makes sure that the mirror has every LFS object of a commit, and gives their ids. */
export async function fetchLfsObjects(tree: Tree, isFromRemote: boolean): Promise<string[]> {
  const { mirror } = tree;
  const pointers = await lfsPointers(tree);
  const firstMissing = (): string | undefined =>
    pointers.find(({ id }) => !existsSync(lfsObjectFile(mirror, id)))?.path;
  if (firstMissing() && isFromRemote) {
    const url = mirror.remote.url.startsWith("/") ? `file://${mirror.remote.url}` : mirror.remote.url;
    await mirror.git(["lfs", "fetch", url, tree.commit], { remote: mirror.remote }).catch((cause) => {
      const isAbsent = messageOf(cause).includes("not a git command");
      const problem = isAbsent ? "Install git-lfs on the worker" : `Fetching them failed: ${messageOf(cause)}`;
      throw new JobFailure("repo_error", `${mirror.remote.url} keeps files in Git LFS. ${problem}.`, { cause });
    });
  }
  const missing = firstMissing();
  if (!missing) return [...new Set(pointers.map(({ id }) => id))];
  const problem = isFromRemote
    ? "its remote did not serve it"
    : "a job cannot add or change such files; do that by hand";
  throw new JobFailure("repo_error", `${missing} is kept in Git LFS, and ${problem}.`);
}

async function lfsPointers(tree: Tree): Promise<{ path: string; id: string }[]> {
  const attributes = await tree.readAll(tree.paths(/(^|\/)\.gitattributes$/));
  if (!attributes.some((text) => text?.includes("filter=lfs"))) return [];
  const small = [...tree.entries].filter(([, { bytes }]) => bytes >= POINTER_BYTES.min && bytes <= POINTER_BYTES.max);
  const filters = await tree.mirror.withScratch(async (folder) => {
    const env = { GIT_INDEX_FILE: join(folder, "index") };
    await tree.mirror.git(["read-tree", tree.commit], { env });
    const input = small.map(([path]) => `${path}\0`).join("");
    return input && tree.mirror.text(["check-attr", "--cached", "-z", "--stdin", "filter"], { env, input });
  });
  const paths = [...filters.matchAll(/([^\0]+)\0filter\0lfs\0/g)].map(([, path]) => path as string);
  const ids = (await tree.readAll(paths)).map((text) => POINTER.exec(text ?? "")?.[1]);
  return paths.flatMap((path, index) => (ids[index] ? { path, id: ids[index] } : []));
}
