import { type FileData, type HunkData, parseDiff } from "react-diff-view";

/** Files beyond these start folded, which keeps a large change quick to open. */
const OPEN_LINES = 600;
const OPEN_FILES = 12;

export interface ChangedFile extends Pick<FileData, "type" | "hunks"> {
  key: number;
  path: string;
  /** Git's words for a mode, a rename or binary content, none of which a reviewer may miss. */
  notes: string[];
  startsOpen: boolean;
}

/** Each file is parsed alone, so that binary content cannot make the parser lose those after it. */
export function filesOf(patch: string): ChangedFile[] {
  let lines = 0;
  return patch.split(/(?<=\n)(?=diff --git )/).map((text, key) => {
    const head = text.split(/\n(?:@@|GIT binary patch)/, 1)[0] ?? "";
    const isBinary = text.startsWith("\nGIT binary patch", head.length);
    const [{ type = "modify", hunks = [] } = {}] = text.startsWith("\n@@", head.length) ? parseDiff(text) : [];
    lines += hunks.reduce((sum, hunk) => sum + hunk.changes.length, 0);
    const notes = [
      ...(head.match(/^(?:old mode|new mode|new file|deleted file|rename from).*/gm) ?? []),
      ...(isBinary ? ["binary"] : []),
    ];
    const [, quoted, plain] = /^diff --git (?:.* "b\/(.*)"|.*? b\/(.*))/.exec(head) ?? [];
    const path = quoted?.replace(/(?:\\[0-3]\d\d)+/g, decodeOctal) ?? plain ?? "";
    return {
      key,
      path,
      type,
      hunks,
      notes: notes.map((note) => note.replace(" mode 100644", (mode) => (note.includes("file") ? "" : mode))),
      startsOpen: lines <= OPEN_LINES && key < OPEN_FILES,
    };
  });
}

function decodeOctal(escapes: string): string {
  return new TextDecoder().decode(Uint8Array.from(escapes.slice(1).split("\\"), (byte) => Number.parseInt(byte, 8)));
}

export function firstLines(hunks: HunkData[], lines: number): HunkData[] {
  let before = 0;
  return hunks.flatMap((hunk) => {
    const changes = hunk.changes.slice(0, Math.max(0, lines - before));
    before += changes.length;
    return changes.length > 0 ? { ...hunk, changes } : [];
  });
}
