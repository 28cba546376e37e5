import type { ReactNode } from "react";
import { wordsOf } from "../../domain/words.ts";
import { operator, useFilters, usePages } from "../api.ts";
import { SearchBox } from "../ui/filters.tsx";
import { Empty, PagedList, PageHead } from "../ui/page.tsx";
import { RepoChoice } from "../ui/repos.tsx";
import { JobRow } from "../ui/status.tsx";
import { Marked } from "../ui/terminal.tsx";

export function Search(): ReactNode {
  const [{ q, repo }, setFilters] = useFilters();
  const pages = usePages(
    ["search", q, repo],
    async (cursor) => (q ? operator.search({ q, repo, cursor }) : { items: [], nextCursor: null }),
    false,
  );
  const empty = (
    <Empty title={q ? "No log holds all of these words" : "Search every trajectory"}>
      {q ? "Try fewer words. Only the last may be unfinished." : "Find an error, a command or a file in any job's log."}
    </Empty>
  );
  return (
    <>
      <PageHead title="Search" />
      <div className="filters">
        <SearchBox
          name="Search reasoning, commands and output"
          value={q}
          autoFocus={!q}
          onChange={(text) => setFilters({ q: text })}
        />
        <RepoChoice />
      </div>
      <PagedList pages={pages} empty={empty}>
        {(hits) =>
          hits.map(({ job, event }) => (
            <JobRow
              key={job.id}
              job={job}
              href={`/jobs/${job.id}/trajectory${event ? `?event=${event.seq}` : ""}`}
              detail={event && <Marked text={event.excerpt} words={wordsOf(q ?? "")} />}
            />
          ))
        }
      </PagedList>
    </>
  );
}
