import { memo, type ReactNode, useState } from "react";
import { Link } from "wouter";
import type { JobEvent, Receipt } from "../../client/client.ts";
import { useMay } from "../api.ts";
import { Marked, Terminal } from "../ui/terminal.tsx";
import { ForkButton } from "./actions.tsx";
import { describe, kindOf } from "./describe.ts";

export interface NumberedEvent {
  event: JobEvent;
  /** The model's replies up to it. */
  step: number;
}

export function numbered(events: JobEvent[]): NumberedEvent[] {
  let step = 0;
  return events.map((event) => ({ event, step: event.type === "model.reply" ? ++step : step }));
}

type Props = NumberedEvent & { job: Receipt; words?: string[] };

export const Event = memo(function Event({ job, event, step, words }: Props): ReactNode {
  const [isOpen, setOpen] = useState(false);
  const mayFork = useMay("submit") && event.type === "model.reply";
  const { title, summary, figures, reasoning, prose, output, detail, tone = "" } = describe(event, step);
  const images = "images" in event.data && Array.isArray(event.data.images) ? event.data.images : [];
  const href = `/jobs/${job.id}/trajectory?event=${event.seq}`;
  return (
    <article className={`event ${event.type === "job.phase" ? "phase" : kindOf(event)}`}>
      <Link className="figure" href={href} title={`Link to event ${event.seq}`}>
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
        <span className={`strong ${tone}`}>{title}</span>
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
      {output !== undefined && <Terminal text={output} words={words} />}
      {images.map(({ mediaType, data }) => (
        <img key={data} className="shot" src={`data:${mediaType};base64,${data}`} alt="What the model was shown" />
      ))}
      {isOpen && detail && <Terminal text={detail} />}
      {isOpen && <Terminal text={JSON.stringify({ type: event.type, ...event.data, images: undefined }, null, 2)} />}
      {isOpen && mayFork && (
        <div>
          <ForkButton job={job} step={step} name="Fork from here" />
        </div>
      )}
    </article>
  );
});
