import { STATUS_CODES } from "node:http";
import type { FastifyError, FastifyReply, FastifyRequest } from "fastify";
import { z } from "zod";
import { ConflictError, InputError, NotFoundError } from "../domain/errors.ts";
import { MAX_REQUEST_BYTES, MB } from "../domain/size-limits.ts";
import { DatabaseOutage } from "../store/outage.ts";

/** RFC 9457. */
export const Problem = z.object({ type: z.string(), title: z.string(), status: z.int(), detail: z.string() });

export const PROBLEMS = {
  "4xx": { description: "A problem", content: { "application/problem+json": { schema: Problem } } },
};

const DETAILS: Record<string, string> = {
  FST_ERR_CTP_BODY_TOO_LARGE: `The request is larger than ${MAX_REQUEST_BYTES / MB} MB. Shorten the task.`,
  FST_ERR_CTP_INVALID_MEDIA_TYPE: 'Send the body as JSON, with "Content-Type: application/json".',
};

export function sendProblem(reply: FastifyReply, status: number, detail: string): FastifyReply {
  const problem = { type: "about:blank", title: STATUS_CODES[status], status, detail };
  return reply.code(status).type("application/problem+json").send(JSON.stringify(problem));
}

export function handleError(error: FastifyError, request: FastifyRequest, reply: FastifyReply): FastifyReply {
  if (error instanceof NotFoundError) return sendProblem(reply, 404, error.message);
  if (error instanceof ConflictError) return sendProblem(reply, 409, error.message);
  if (error instanceof InputError) return sendProblem(reply, 400, error.message);
  if (error instanceof DatabaseOutage)
    return sendProblem(reply.header("retry-after", 2), 503, `${error.message}. Try again shortly.`);
  const { statusCode = 500, code, message } = error as FastifyError;
  if (statusCode < 500) return sendProblem(reply, statusCode, DETAILS[code] ?? message);
  request.log.error({ err: error }, "A request failed");
  return sendProblem(reply, 500, "The server failed. Its log has the cause.");
}
