import { useWindowVirtualizer } from "@tanstack/react-virtual";
import { Download } from "lucide-react";
import { type ReactNode, useEffect, useLayoutEffect, useMemo, useRef, useState } from "react";
import { Link } from "wouter";
import type { JobEvent, Receipt } from "../../client/client.ts";
import { textOfEvent, wordsOf } from "../../domain/words.ts";
import { useFilters } from "../api.ts";
import { counted, isActive } from "../format.ts";
import { SearchBox, Segments } from "../ui/filters.tsx";
import { Empty } from "../ui/page.tsx";
import { KINDS, kindOf } from "./describe.ts";
import { Event, numbered } from "./event.tsx";
import type { Log } from "./use-events.ts";

const searchable = new WeakMap<JobEvent, string>();

function holds(event: JobEvent, words: string[]): boolean {
  if (!searchable.has(event)) searchable.set(event, `${event.type} ${textOfEvent(event)}`.toLowerCase());
  return words.every((word) => searchable.get(event)?.includes(word));
}

export function Trajectory({ job, log: { events, isLoaded } }: { job: Receipt; log: Log }): ReactNode {
  const [{ q = "", kind, event: linked }, setFilters] = useFilters();
  const words = useMemo(() => wordsOf(q), [q]);
  const rows = useMemo(
    () =>
      numbered(events).filter(
        ({ event }) => (!kind || kindOf(event) === kind) && (words.length === 0 || holds(event, words)),
      ),
    [events, kind, words],
  );

  const list = useRef<HTMLDivElement>(null);
  const [scrollMargin, setScrollMargin] = useState(0);
  useLayoutEffect(() => setScrollMargin(list.current?.offsetTop ?? 0));
  const virtual = useWindowVirtualizer({
    count: rows.length,
    estimateSize: () => 64,
    overscan: 8,
    scrollMargin,
    scrollPaddingStart: 80,
    getItemKey: (index) => rows[index]?.event.seq ?? index,
  });

  const [isFollowing, setFollowing] = useState(!linked);
  const isLive = isActive(job);
  const linkedIndex = linked ? rows.findIndex(({ event }) => event.seq === Number(linked)) : -1;
  useEffect(
    () => void (linkedIndex >= 0 && virtual.scrollToIndex(linkedIndex, { align: "start" })),
    [linkedIndex, virtual],
  );
  const height = virtual.getTotalSize();
  useEffect(
    () => void (isLive && isFollowing && height > 0 && scrollTo(0, document.body.scrollHeight)),
    [isLive, isFollowing, height],
  );
  useEffect(() => {
    // Whoever scrolls or points wants to read.
    const stop = new AbortController();
    const options = { passive: true, signal: stop.signal };
    for (const type of ["wheel", "touchmove"]) addEventListener(type, () => setFollowing(false), options);
    addEventListener(
      "pointerdown",
      ({ target }) => (target as Element).closest(".filters") ?? setFollowing(false),
      options,
    );
    addEventListener("keydown", ({ key }) => /Up|Home|^k$/.test(key) && setFollowing(false), options);
    return () => stop.abort();
  }, []);

  return (
    <>
      <div className="filters sticky">
        <SearchBox name="Search this job" value={q} onChange={(text) => setFilters({ q: text, event: "" })} />
        <Segments
          name="Kind"
          value={kind}
          onChange={(value) => setFilters({ kind: value })}
          options={[["", "All"], ...Object.entries(KINDS)]}
        />
        <span className="muted nowrap">{counted(rows.length, "event")}</span>
        {isLive && (
          <button
            type="button"
            className="button"
            aria-pressed={isFollowing}
            onClick={() => setFollowing(!isFollowing)}
          >
            Follow
          </button>
        )}
        <button type="button" className="button" onClick={() => download(job.id, events)}>
          <Download aria-hidden /> JSONL
        </button>
      </div>
      <div className="card events" ref={list} style={{ minHeight: height }}>
        {virtual.getVirtualItems().map(({ key, index, start }) => (
          <div
            key={key}
            data-index={index}
            ref={virtual.measureElement}
            className={index === linkedIndex ? "linked" : undefined}
            style={{ top: start - scrollMargin }}
          >
            <Event job={job} words={words} {...(rows[index] as (typeof rows)[number])} />
          </div>
        ))}
        {(isLoaded || job.status === "queued") && rows.length === 0 && (
          <Empty
            title={events.length > 0 ? "No event matches" : isLive ? "Nothing has happened yet" : "There is no log"}
          >
            {q ? (
              <Link href={`/search?q=${encodeURIComponent(q)}`}>Search all jobs</Link>
            ) : (
              isLive && "Events appear here as they happen."
            )}
          </Empty>
        )}
      </div>
    </>
  );
}

function download(id: string, events: JobEvent[]): void {
  const href = URL.createObjectURL(
    new Blob(
      events.map((event) => `${JSON.stringify(event)}\n`),
      { type: "application/jsonl" },
    ),
  );
  Object.assign(document.createElement("a"), { href, download: `${id}.jsonl` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
