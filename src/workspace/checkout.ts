import { createHash } from "node:crypto";
import { createReadStream, existsSync } from "node:fs";
import { readFile, stat } from "node:fs/promises";
import { join, posix } from "node:path";
import { Readable } from "node:stream";
import { shellQuote } from "../domain/text.ts";
import { STATE, WORKSPACE } from "../sandbox/layout.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { LFS_FILTER, lfsObjectFile } from "./lfs.ts";
import type { Source } from "./sources.ts";

// An overlay changes inode numbers and change times, and git would read every file again.
const GIT_CONFIG = `
[core]
checkStat = minimal
trustctime = false
[gc]
auto = 0
[user]
name = Agent
email = agent@localhost
[filter "lfs"]
smudge = bash ${STATE}/lfs.sh smudge
clean = bash ${STATE}/lfs.sh clean
`;

/** What is packed already is copied as it is. The rest has no distance to travel, so time spent on its size is lost. */
const QUICK_PACK = ["-q", "--delta-base-offset", "--window=0", "--compression=1"];

/** What a snapshot already holds. */
export interface Held {
  /** By the source's path. */
  commits: Record<string, string>;
  lfsObjects: string[];
}

export function heldAfter(sources: Source[]): Held {
  return {
    commits: Object.fromEntries(sources.map(({ path, tree }) => [path, tree.commit])),
    lfsObjects: sources.flatMap(({ lfsObjects }) => lfsObjects),
  };
}

/**
 * Starts a script in which git works on a source through a git directory of our own.
 * So whatever the agent does to `.git`, to its index or to its settings has no say in what the change is.
 */
export function inPrivateGit(path = ""): string {
  const folder = shellQuote(posix.join(WORKSPACE, path));
  const gitDir = `${STATE}/git/${createHash("sha256").update(path).digest("hex").slice(0, 12)}`;
  return `set -e; PATH=/usr/bin:/bin:$PATH; [ -d ${folder} ] || mkdir -p ${folder}; cd ${folder}
    export GIT_DIR=${gitDir} GIT_WORK_TREE=$PWD GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 GIT_LITERAL_PATHSPECS=1\n`;
}

/** Puts the sources into a sandbox's workspace. It sends only the objects that it lacks, and packs them while it starts. */
export async function checkOut(
  starting: Sandbox | Promise<Sandbox>,
  sources: Source[],
  branch: string,
  held?: Held,
): Promise<void> {
  for (const source of sources) {
    const { mirror, commit } = source.tree;
    const lfsObjects = source.lfsObjects.filter((id) => !held?.lfsObjects.includes(id));
    await mirror.withScratch(async (scratch) => {
      const had = held?.commits[source.path];
      const history = had === commit ? { files: [], script: "" } : await packHistory(source, had, scratch);
      const files = [
        ...history.files,
        ...lfsObjects.map((id) => ({ from: lfsObjectFile(mirror, id), to: `${STATE}/lfs/${id}` })),
      ];
      const receive = await Promise.all(
        files.map(async ({ from, to }) => `head -c ${(await stat(from)).size} > ${to}`),
      );
      const script = [inPrivateGit(source.path), prepare(commit), ...receive, history.script, populate(commit, branch)];
      // The script goes first on the same stream as the files, since it can be longer than an argument may.
      const text = Buffer.from(script.join("\n"));
      const sandbox = await starting;
      await sandbox.capture(`eval "$(head -c ${text.length})"`, { input: Readable.from(concatenated(text, files)) });
    });
  }
}

interface Transfer {
  from: string;
  to: string;
}

async function packHistory(
  { tree: { mirror, commit } }: Source,
  had: string | undefined,
  scratch: string,
): Promise<{ files: Transfer[]; script: string }> {
  const isIncremental = had !== undefined && (await mirror.has(had));
  // Tags let `git describe` work, which build tools use for version numbers.
  const tagFormat = "--format=%(objectname) %(refname)";
  const tags = await mirror.text(["for-each-ref", `--merged=${commit}`, tagFormat, "refs/tags"]);
  const wanted = [commit, ...(tags.match(/^\w+/gm) ?? []), ...(isIncremental ? [`^${had}`] : [])];
  const prefix = join(scratch, "pack");
  const packs = await mirror.text(["pack-objects", "--revs", ...QUICK_PACK, prefix], {
    input: `${wanted.join("\n")}\n`,
  });
  const names = packs.split("\n").flatMap((id) => [`pack-${id}.pack`, `pack-${id}.idx`]);
  const shallowFile = join(mirror.folder, "shallow");
  const shallow = existsSync(shallowFile) ? await readFile(shallowFile, "utf8") : undefined;
  return {
    files: names.map((name) => ({ from: join(scratch, name), to: `$GIT_DIR/objects/pack/${name}` })),
    script: [
      `printf %s ${shellQuote(tags && `${tags}\n`)} > $GIT_DIR/packed-refs`,
      shallow ? `printf %s ${shellQuote(shallow)} > $GIT_DIR/shallow` : "",
    ].join("\n"),
  };
}

function prepare(commit: string): string {
  return `
    create() {
      env -u GIT_DIR -u GIT_WORK_TREE git init -q --template= --object-format=${commit.length === 64 ? "sha256" : "sha1"} "$@"
    }
    if [ ! -d $GIT_DIR ]; then
      create --bare $GIT_DIR; printf %s ${shellQuote(GIT_CONFIG)} >> $GIT_DIR/config
      mkdir -p ${STATE}/lfs; printf %s ${shellQuote(LFS_FILTER)} > ${STATE}/lfs.sh
    fi`;
}

/** Writes the files, then an ordinary `.git` for the agent and the project's tools, which borrows our objects. */
function populate(commit: string, branch: string): string {
  return `
    git read-tree --reset -u ${commit}
    create --initial-branch=${shellQuote(branch)} .
    printf %s ${shellQuote(GIT_CONFIG)} >> .git/config
    echo $GIT_DIR/objects > .git/objects/info/alternates
    shopt -s nullglob; cp -p $GIT_DIR/{index,packed-refs,shallo[w]} .git/
    GIT_DIR=.git git update-ref HEAD ${commit}`;
}

async function* concatenated(first: Buffer, files: Transfer[]): AsyncGenerator<Buffer> {
  yield first;
  for (const { from } of files) yield* createReadStream(from, { highWaterMark: 1 << 20 });
}

/** Removes from the workspace all that is neither in the commit nor named by a pattern in `keep`. */
export async function cleanWorkspace(sandbox: Sandbox, keep: string[]): Promise<void> {
  await sandbox.capture(`${inPrivateGit()}git clean -ffdxq ${keep.map((name) => `-e ${shellQuote(name)}`).join(" ")}`);
}

/** Leaves the job's own files as committed, and no `.git` or submodule, for `checkOut` to start from again. */
export async function undoCheckout(sandbox: Sandbox, [root, ...submodules]: Source[]): Promise<void> {
  for (const { path } of submodules.toReversed()) {
    await sandbox.capture(`${inPrivateGit(path)}rm -rf "$PWD" $GIT_DIR/index`);
  }
  await sandbox.capture(`${inPrivateGit()}rm -rf .git; git read-tree --reset -u ${root?.tree.commit}`);
}
