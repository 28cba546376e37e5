import type {
  FastifyBaseLogger,
  FastifyInstance,
  RawReplyDefaultExpression,
  RawRequestDefaultExpression,
  RawServerDefault,
} from "fastify";
import type { ZodTypeProvider } from "fastify-type-provider-zod";
import type { Logger } from "pino";
import type { Settings } from "../domain/reports.ts";
import type { Forges } from "../forge/forges.ts";
import type { Inbox } from "../inbox/inbox.ts";
import type { JobQueue } from "../queue/queue.ts";
import type { Notifications } from "../store/notifications.ts";

export interface ApiServices {
  queue: JobQueue;
  notifications: Notifications;
  forges: Forges;
  inbox?: Inbox;
  liveConfig: { problem: string | null };
  connections(): Pick<Settings, "providers" | "forges">;
  adminToken: string;
  version: string;
  logger: Logger;
}

/** A Fastify instance whose routes take zod schemas. */
export type Api = FastifyInstance<
  RawServerDefault,
  RawRequestDefaultExpression,
  RawReplyDefaultExpression,
  FastifyBaseLogger,
  ZodTypeProvider
>;
