import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Fate } from "../../client/client.ts";
import { forges, useFilters, usePages } from "../api.ts";
import { label } from "../format.ts";
import { Choice } from "../ui/filters.tsx";
import { Empty, PagedList, PageHead, Table, Time } from "../ui/page.tsx";
import { RepoChoice } from "../ui/repos.tsx";
import { Badge, type Tone } from "../ui/status.tsx";

const FATES: Record<Fate, Tone> = {
  started: "good",
  recorded: "plain",
  ignored: "plain",
  pending: "busy",
  failed: "bad",
};

export function Deliveries(): ReactNode {
  const [filters, setFilters] = useFilters();
  const pages = usePages(["deliveries", filters], (cursor) => forges.deliveries({ ...filters, cursor }));
  const empty =
    Object.keys(filters).length > 0 ? (
      <Empty title="No delivery matches">
        <Link href="/deliveries">Clear the filters</Link>
      </Empty>
    ) : (
      <Empty title="No deliveries">
        Point a forge's webhook at <code>{document.baseURI}v1/webhooks/&lt;forge&gt;</code>. Each delivery is listed
        here with what came of it.
      </Empty>
    );
  return (
    <>
      <PageHead title="Deliveries">
        <Choice
          name="Any fate"
          value={filters.fate}
          options={Object.keys(FATES)}
          onChange={(fate) => setFilters({ fate })}
        />
        <RepoChoice />
      </PageHead>
      <PagedList pages={pages} empty={empty}>
        {(items) => (
          <Table
            items={items}
            keyOf={({ source, id }) => `${source} ${id}`}
            columns={{
              Event: ({ event, source, sender, id }) => (
                <>
                  <span className="strong" title={id}>
                    {event}
                  </span>
                  <div className="muted">{[source, sender].filter(Boolean).join(" · ")}</div>
                </>
              ),
              Repository: ({ repo }) => repo,
              Fate: ({ fate }) => <Badge tone={FATES[fate]}>{label(fate)}</Badge>,
              Why: ({ reason }) => reason,
              Jobs: ({ jobs }) =>
                jobs.length > 0 &&
                jobs.map((id) => (
                  <div key={id}>
                    <Link href={`/jobs/${id}`} className="mono nowrap">
                      {id}
                    </Link>
                  </div>
                )),
              Received: ({ receivedAt }) => <Time time={receivedAt} />,
            }}
          />
        )}
      </PagedList>
    </>
  );
}
