import { useWindowVirtualizer } from "@tanstack/react-virtual";
import { Download } from "lucide-react";
import { memo, type ReactNode, useEffect, useLayoutEffect, useMemo, useRef, useState } from "react";
import { Link } from "wouter";
import type { JobEvent, Receipt } from "../../client/client.ts";
import { textOfEvent, wordsOf } from "../../domain/words.ts";
import { useFilters, useMay } from "../api.ts";
import { counted, isActive } from "../format.ts";
import { SearchBox, Segments } from "../ui/forms.tsx";
import { Empty } from "../ui/page.tsx";
import { Marked, Terminal } from "../ui/terminal.tsx";
import { ForkButton } from "./actions.tsx";
import { describe, KINDS, kindOf } from "./describe.ts";
import type { Log } from "./use-events.ts";

const searchable = new WeakMap<JobEvent, string>();

function holds(event: JobEvent, words: string[]): boolean {
  if (!searchable.has(event)) searchable.set(event, `${event.type} ${textOfEvent(event)}`.toLowerCase());
  return words.every((word) => searchable.get(event)?.includes(word));
}

export default function Trajectory({ job, log: { events, isLoaded } }: { job: Receipt; log: Log }): ReactNode {
  const [{ q = "", kind, event: linked }, setFilters] = useFilters();
  const words = useMemo(() => wordsOf(q), [q]);
  const rows = useMemo(() => {
    let step = 0;
    const numbered = events.map((event) => ({ event, step: event.type === "model.reply" ? ++step : step }));
    return numbered.filter(
      ({ event }) => (!kind || kindOf(event) === kind) && (words.length === 0 || holds(event, words)),
    );
  }, [events, kind, words]);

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
  useEffect(
    () => void (isLive && isFollowing && rows.length > 0 && virtual.scrollToIndex(rows.length - 1)),
    [isLive, isFollowing, rows.length, virtual],
  );
  useEffect(() => {
    // Whoever scrolls wants to read.
    const stop = new AbortController();
    for (const type of ["wheel", "touchmove"])
      addEventListener(type, () => setFollowing(false), { passive: true, signal: stop.signal });
    addEventListener("keydown", ({ key }) => /Up|Home|^k$/.test(key) && setFollowing(false), { signal: stop.signal });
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
      <div className="card events" ref={list} style={{ minHeight: virtual.getTotalSize() }}>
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
        {isLoaded && rows.length === 0 && (
          <Empty title={events.length > 0 ? "No event matches" : "There is no log"}>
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

const Event = memo(function Event({
  job,
  event,
  step,
  words,
}: {
  job: Receipt;
  event: JobEvent;
  step: number;
  words: string[];
}): ReactNode {
  const [isOpen, setOpen] = useState(false);
  const mayFork = useMay("submit") && event.type === "model.reply";
  const { title, summary, figures, reasoning, prose, output, isBad } = describe(event, step);
  const images = "images" in event.data && Array.isArray(event.data.images) ? event.data.images : [];
  return (
    <article className={`event ${kindOf(event)}`}>
      <Link
        className="figure"
        href={`/jobs/${job.id}/trajectory?event=${event.seq}`}
        replace
        title={`Link to event ${event.seq}`}
      >
        {new Date(event.time).toLocaleTimeString("en-GB")}
      </Link>
      <button
        type="button"
        className="event-head"
        aria-expanded={isOpen}
        title="Show its data"
        onClick={() => setOpen(!isOpen)}
        data-row
      >
        <span className={isBad ? "strong bad" : "strong"}>{title}</span>
        <span className="clip muted grow">{summary && <Marked text={summary} words={words} />}</span>
        <span className="figure">{figures}</span>
      </button>
      {reasoning && (
        <p className="reasoning">
          <Marked text={reasoning} words={words} />
        </p>
      )}
      {prose && (
        <p>
          <Marked text={prose} words={words} />
        </p>
      )}
      {output !== undefined && <Terminal text={output} />}
      {images.map(({ mediaType, data }) => (
        <img key={data} className="shot" src={`data:${mediaType};base64,${data}`} alt="What the model was shown" />
      ))}
      {isOpen && <Terminal text={JSON.stringify({ type: event.type, ...event.data, images: undefined }, null, 2)} />}
      {isOpen && mayFork && (
        <div>
          <ForkButton job={job} step={step} name="Fork from here" />
        </div>
      )}
    </article>
  );
});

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
