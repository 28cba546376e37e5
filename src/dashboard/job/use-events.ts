import { useEffect, useRef, useState } from "react";
import type { JobEvent, Receipt } from "../../client/client.ts";
import { client, queries } from "../api.ts";
import { isActive } from "../format.ts";

const BATCH_MS = 80;

export interface Log {
  events: JobEvent[];
  isLoaded: boolean;
  error: Error | null;
}

/** A job's log, live. It goes on where it was when the job is retried or approved. */
export function useEvents(job: Receipt): Log {
  const received = useRef<JobEvent[]>([]);
  const [log, setLog] = useState<Log>({ events: [], isLoaded: false, error: null });
  const { id } = job;
  const run = `${isActive(job)} ${job.finishedAt}`;

  // A stream ends with its run, so each run needs a new one.
  useEffect(() => {
    const stop = new AbortController();
    let timer: ReturnType<typeof setTimeout> | undefined;
    const show = (error: Error | null = null): void => {
      timer = undefined;
      if (!stop.signal.aborted) setLog({ events: [...received.current], isLoaded: true, error });
    };
    const follow = async (): Promise<void> => {
      for await (const event of client.follow(id, { afterSeq: received.current.at(-1)?.seq, signal: stop.signal })) {
        if (stop.signal.aborted) return;
        received.current.push(event);
        if (timer === undefined) timer = setTimeout(show, BATCH_MS);
      }
      show();
      await queries.invalidateQueries({ queryKey: ["job", id] });
    };
    follow().catch(show);
    return () => stop.abort();
  }, [id, run]);
  return log;
}
