import { Readable } from "node:stream";
import { z } from "zod";
import { JobEvent } from "../../domain/events.ts";
import { isActive } from "../../domain/outcome.ts";
import { listEvents } from "../../store/events.ts";
import { getJob } from "../../store/jobs.ts";
import type { Api, ApiServices } from "../context.ts";
import { PROBLEMS } from "../problems.ts";
import { JobParams, pageOf } from "./schemas.ts";

const PAGE_SIZE = 1000;
/** Also how late a lost notification can make an event. */
const KEEP_ALIVE_MS = 5000;

const Seq = z.coerce
  .number()
  .int()
  .min(0)
  .max(2 ** 31 - 1);

export function eventRoutes(api: Api, services: ApiServices): void {
  const { db } = services.queue;
  api.get(
    "/v1/jobs/:id/events",
    {
      schema: {
        summary: "A job's log. With Accept: text/event-stream it is live, until the job ends or waits for approval",
        params: JobParams,
        headers: z.looseObject({ "last-event-id": Seq.optional() }),
        querystring: z.object({
          cursor: Seq.default(0),
          limit: z.coerce.number().int().min(1).max(PAGE_SIZE).default(PAGE_SIZE),
        }),
        response: { 200: pageOf(JobEvent), ...PROBLEMS },
      },
    },
    async ({ params, query, headers }, reply) => {
      const { id, lastSeq } = await getJob(db, params.id);
      if (headers.accept?.includes("text/event-stream")) {
        const stream = Readable.from(follow(services, id, headers["last-event-id"] ?? query.cursor));
        // The second header keeps nginx from holding events back.
        reply.type("text/event-stream").headers({ "cache-control": "no-store", "x-accel-buffering": "no" });
        return reply.send(stream as never);
      }
      const items = await listEvents(db, id, query.cursor, query.limit);
      const seq = items.at(-1)?.seq ?? lastSeq;
      return { items, nextCursor: seq < lastSeq ? String(seq) : null };
    },
  );
}

async function* follow({ queue, notifications }: ApiServices, id: string, afterSeq: number): AsyncGenerator<string> {
  let wake = (): void => {};
  const unsubscribe = notifications.subscribe("events", id, () => wake());
  const timer = setInterval(() => wake(), KEEP_ALIVE_MS).unref();
  try {
    for (let seq = afterSeq; ;) {
      // Armed before the queries, so that an event written during them is not slept through.
      const woken = Promise.withResolvers<void>();
      wake = woken.resolve;
      const events = await listEvents(queue.db, id, seq, PAGE_SIZE);
      seq = events.at(-1)?.seq ?? seq;
      yield events.map((event) => `id: ${event.seq}\ndata: ${JSON.stringify(event)}\n\n`).join("") || ": waiting\n\n";
      if (events.length === PAGE_SIZE) continue;
      if (events.length === 0 || events.at(-1)?.type === "job.finished") {
        const { status, lastSeq } = await getJob(queue.db, id);
        if (!isActive(status) && lastSeq <= seq) return;
      }
      await woken.promise;
    }
  } finally {
    clearInterval(timer);
    unsubscribe();
  }
}
