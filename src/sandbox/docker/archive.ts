import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { extract, pack } from "tar-stream";

/** An entry with no content is a folder. */
export interface ArchiveEntry {
  name: string;
  content?: Buffer | string;
  mode?: number;
  owner?: number;
}

export function archiveOf(entries: ArchiveEntry[]): Readable {
  const archive = pack();
  for (const { name, content, mode, owner = 0 } of entries) {
    const type = content === undefined ? "directory" : "file";
    archive.entry({ name, type, mode, uid: owner, gid: owner }, content ?? "");
  }
  archive.finalize();
  return Readable.from(archive, { objectMode: false });
}

export async function firstFileOf(archive: NodeJS.ReadableStream): Promise<Buffer> {
  const entries = extract();
  // To its end, since the engine keeps the container locked until then.
  entries.end(await buffer(archive));
  for await (const entry of entries) return buffer(entry as AsyncIterable<Buffer>);
  throw new Error("The archive is empty");
}
