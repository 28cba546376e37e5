import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useMemo, useState } from "react";
import { Diff, type FileData, Hunk, markEdits, parseDiff, tokenize } from "react-diff-view";
import { refractor } from "refractor";
import type { Receipt } from "../../client/client.ts";
import { client, PREFIX } from "../api.ts";
import { counted } from "../format.ts";
import { Card, Loaded } from "../ui/page.tsx";
import "react-diff-view/style/index.css";

/** Files beyond this many lines in all start folded, which keeps a large change quick to open. */
const OPEN_LINES = 600;
const MAX_HIGHLIGHTED_CHARS = 100_000;
const LANGUAGES: Record<string, string> = {
  mjs: "js",
  cjs: "js",
  jsx: "js",
  tsx: "ts",
  mts: "ts",
  rs: "rust",
  h: "c",
  cc: "cpp",
};
// The library expects the older refractor, whose result was the list of nodes itself.
const highlighter = { highlight: (text: string, language: string) => refractor.highlight(text, language).children };

export default function Changes({ id, change }: { id: string; change: NonNullable<Receipt["change"]> }): ReactNode {
  const query = useQuery({
    queryKey: ["patch", id, change.commit],
    queryFn: async () => filesOf(new TextDecoder().decode(await client.patch(id))),
    staleTime: Infinity,
  });
  const aside = (
    <>
      {counted(change.files, "file")} <span className="good">+{change.additions}</span>{" "}
      <span className="bad">−{change.deletions}</span> ·{" "}
      <a href={`${PREFIX}/v1/jobs/${id}/patch`} download={`${id}.patch`}>
        Patch
      </a>
    </>
  );
  return (
    <Card title="Changes" aside={aside}>
      <Loaded query={query}>
        {(files) => files.map((file) => <File key={`${change.commit} ${file.key}`} file={file} />)}
      </Loaded>
    </Card>
  );
}

interface ChangedFile extends Pick<FileData, "type" | "hunks"> {
  key: number;
  path: string;
  /** Git's words for a mode, a rename or binary content, none of which a reviewer may miss. */
  notes: string[];
  startsOpen: boolean;
  chars: number;
}

/** Each file is parsed alone, so that binary content cannot make the parser lose those after it. */
function filesOf(patch: string): ChangedFile[] {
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
      startsOpen: lines <= OPEN_LINES,
      chars: text.length,
    };
  });
}

function decodeOctal(escapes: string): string {
  return new TextDecoder().decode(Uint8Array.from(escapes.slice(1).split("\\"), (byte) => Number.parseInt(byte, 8)));
}

function File({ file: { path, type, hunks, notes, startsOpen, chars } }: { file: ChangedFile }): ReactNode {
  const [isOpen, setOpen] = useState(startsOpen);
  const tokens = useMemo(() => {
    if (!isOpen || chars > MAX_HIGHLIGHTED_CHARS) return null;
    const extension = path.split(".").at(-1)?.toLowerCase() ?? "";
    const language = Object.hasOwn(LANGUAGES, extension) ? (LANGUAGES[extension] as string) : extension;
    const enhancers = [markEdits(hunks, { type: "block" })];
    return tokenize(
      hunks,
      refractor.registered(language)
        ? { highlight: true, refractor: highlighter as never, language, enhancers }
        : { enhancers },
    );
  }, [isOpen, chars, hunks, path]);
  return (
    <details className="fold" open={isOpen} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        <code className="grow">{path}</code>
        <span className="muted">{notes.join(", ")}</span>
      </summary>
      {isOpen && hunks.length > 0 && (
        <Diff viewType="unified" diffType={type} hunks={hunks} tokens={tokens}>
          {(all) => all.map((hunk) => <Hunk key={hunk.content} hunk={hunk} />)}
        </Diff>
      )}
    </details>
  );
}
