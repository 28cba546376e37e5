import { posix } from "node:path";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import type Docker from "dockerode";
import { extract, pack } from "tar-stream";

const MAX_LINKS = 8;

/** An entry with no content and no link is a folder. */
export interface ArchiveEntry {
  name: string;
  content?: Buffer | string;
  /** Where a symbolic link leads. */
  link?: string;
  mode?: number;
  owner?: number;
}

export function archiveOf(entries: ArchiveEntry[]): Readable {
  const archive = pack();
  for (const { name, content, link, mode, owner = 0 } of entries) {
    const type = link ? "symlink" : content === undefined ? "directory" : "file";
    archive.entry({ name, type, linkname: link, mode, uid: owner, gid: owner }, content ?? "");
  }
  archive.finalize();
  return Readable.from(archive, { objectMode: false });
}

/** Follows a symbolic link. */
export async function fileIn(container: Docker.Container, path: string, depth = 0): Promise<Buffer> {
  const entries = extract();
  // To its end, since the engine keeps the container locked until then.
  entries.end(await buffer(await container.getArchive({ path })));
  for await (const entry of entries) {
    const { linkname } = entry.header;
    if (linkname && depth < MAX_LINKS) return fileIn(container, posix.resolve(path, "..", linkname), depth + 1);
    return buffer(entry as AsyncIterable<Buffer>);
  }
  throw new Error("The archive is empty");
}
