import { useQuery } from "@tanstack/react-query";
import { memo, type ReactNode, useState } from "react";
import { Diff, Hunk, type HunkData, type HunkTokens, markEdits, tokenize } from "react-diff-view";
import { refractor } from "refractor";
import type { Receipt } from "../../client/client.ts";
import { client, PREFIX } from "../api.ts";
import { count, counted } from "../format.ts";
import { SearchBox } from "../ui/filters.tsx";
import { Card, Few, Loaded } from "../ui/page.tsx";
import { type ChangedFile, filesOf, firstLines } from "./patch.ts";
import "react-diff-view/style/index.css";

const LINES_AT_ONCE = 600;
const FILES_AT_ONCE = 50;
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
    structuralSharing: false,
  });
  const aside = (
    <>
      {counted(change.files, "file")} <Lines {...change} /> ·{" "}
      <a href={`${PREFIX}/v1/jobs/${id}/patch`} download={`${id}.patch`}>
        Patch
      </a>
    </>
  );
  return (
    <Card title="Changes" aside={aside}>
      <Loaded query={query}>{(files) => <Files key={change.commit} files={files} />}</Loaded>
    </Card>
  );
}

function Lines({ additions, deletions }: { additions: number; deletions: number }): ReactNode {
  return (
    <span className="figure">
      <span className="good">+{count(additions)}</span> <span className="bad">−{count(deletions)}</span>
    </span>
  );
}

function Files({ files }: { files: ChangedFile[] }): ReactNode {
  const [search, setSearch] = useState("");
  return (
    <>
      {files.length > FILES_AT_ONCE && (
        <div className="line">
          <SearchBox name="Find a file" value={search} onChange={setSearch} />
        </div>
      )}
      <Few
        key={search}
        items={files.filter(({ path }) => path.toLowerCase().includes(search.toLowerCase()))}
        step={FILES_AT_ONCE}
      >
        {(few) => few.map((file) => <File key={file.key} file={file} />)}
      </Few>
    </>
  );
}

function File({ file }: { file: ChangedFile }): ReactNode {
  const [isOpen, setOpen] = useState(file.startsOpen);
  const lines = file.hunks.flatMap(({ changes }) => changes);
  const linesOf = (kind: string): number => lines.filter(({ type }) => type === kind).length;
  return (
    <details className="fold" open={isOpen} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        <code className="grow">{file.path}</code>
        <span className="figure">{file.notes.join(", ")}</span>
        <Lines additions={linesOf("insert")} deletions={linesOf("delete")} />
      </summary>
      {isOpen && lines.length > 0 && (
        <Few items={lines} step={LINES_AT_ONCE}>
          {({ length }) => <Highlighted file={file} lines={length} />}
        </Few>
      )}
    </details>
  );
}

const Highlighted = memo(function Highlighted({ file, lines }: { file: ChangedFile; lines: number }): ReactNode {
  const hunks = firstLines(file.hunks, lines);
  const chars = hunks.flatMap(({ changes }) => changes).reduce((sum, { content }) => sum + content.length, 0);
  return (
    <Diff
      viewType="unified"
      diffType={file.type}
      hunks={hunks}
      tokens={chars > MAX_HIGHLIGHTED_CHARS ? null : tokensOf(file.path, hunks)}
    >
      {(all) => all.map((hunk) => <Hunk key={hunk.content} hunk={hunk} />)}
    </Diff>
  );
});

function tokensOf(path: string, hunks: HunkData[]): HunkTokens {
  const extension = path.split(".").at(-1)?.toLowerCase() ?? "";
  const language = Object.hasOwn(LANGUAGES, extension) ? (LANGUAGES[extension] as string) : extension;
  const enhancers = [markEdits(hunks, { type: "block" })];
  if (!refractor.registered(language)) return tokenize(hunks, { enhancers });
  return tokenize(hunks, { highlight: true, refractor: highlighter as never, language, enhancers });
}
