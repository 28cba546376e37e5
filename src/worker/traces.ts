import { createHash } from "node:crypto";
import { type Attributes, ROOT_CONTEXT, type Span, SpanStatusCode, trace } from "@opentelemetry/api";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { detectResources, envDetector, resourceFromAttributes } from "@opentelemetry/resources";
import { BatchSpanProcessor, RandomIdGenerator, TracerProvider } from "@opentelemetry/sdk-trace";
import type { JobEvent } from "../domain/events.ts";
import type { Job } from "../store/jobs.ts";

/** Sends one attempt's events as spans. They hold names, counts and times: no task, prompt, command or output. */
export async function exportAttempt(job: Job, events: readonly JobEvent[]): Promise<void> {
  const [first] = events;
  if (!first) return;
  const provider = new TracerProvider({
    resource: resourceFromAttributes({ "service.name": "pullwright" }).merge(
      detectResources({ detectors: [envDetector] }),
    ),
    // All attempts of a job share a trace, whichever workers made them.
    idGenerator: {
      generateTraceId: () => createHash("sha256").update(job.id).digest("hex").slice(0, 32),
      generateSpanId: new RandomIdGenerator().generateSpanId,
    },
    spanProcessors: [new BatchSpanProcessor({ exporter: new OTLPTraceExporter(), maxQueueSize: events.length + 512 })],
  });
  const tracer = provider.getTracer("pullwright");
  const start = (name: string, startTime: Date, attributes: Attributes, parent?: Span): Span =>
    tracer.startSpan(name, { startTime, attributes }, parent && trace.setSpan(ROOT_CONTEXT, parent));

  let time = new Date(first.time);
  const attempt = start("job", time, {
    "pullwright.job.id": job.id,
    "pullwright.job.attempt": job.attempts,
    "pullwright.repo": job.repoKey,
    "pullwright.automation": job.trigger.automation,
  });
  let phase: Span | undefined;
  const tools = new Map<string, string>();
  const ended = (name: string, ms: number, attributes: Attributes, hasFailed = false): void =>
    start(name, new Date(+time - ms), attributes, phase ?? attempt)
      .setStatus({ code: hasFailed ? SpanStatusCode.ERROR : SpanStatusCode.UNSET })
      .end(time);

  for (const event of events) {
    time = new Date(event.time);
    const { type, data } = event;
    if (type === "job.phase") {
      phase?.end(time);
      phase = start(data.phase, time, {}, attempt);
    } else if (type === "model.reply") {
      ended(`chat ${data.model}`, data.ms, {
        "gen_ai.operation.name": "chat",
        "gen_ai.response.model": data.model,
        "gen_ai.usage.input_tokens": data.usage.inputTokens,
        "gen_ai.usage.cache_read.input_tokens": data.usage.cachedTokens,
        "gen_ai.usage.output_tokens": data.usage.outputTokens,
        "pullwright.cost_usd": data.costUsd ?? undefined,
      });
    } else if (type === "tool.call") {
      tools.set(data.id, data.name.slice(0, 64));
    } else if (type === "tool.result") {
      const name = tools.get(data.id) ?? "unknown";
      ended(
        `execute_tool ${name}`,
        data.ms,
        { "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name },
        data.failed,
      );
    } else if (type === "gate.finished") {
      phase?.setAttribute("pullwright.verdict", data.verdict);
    } else if (type === "job.finished") {
      attempt.setAttribute("pullwright.outcome", data.outcome ?? data.status);
      if (data.status === "failed") attempt.setStatus({ code: SpanStatusCode.ERROR });
    }
  }
  phase?.end(time);
  attempt.end(time);
  await provider.shutdown();
}
