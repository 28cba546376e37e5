import { z } from "zod";
import type { HookConfig } from "../../domain/deliveries.ts";
import { InputError } from "../../domain/errors.ts";
import type { ForgeConfig } from "../../domain/forge.ts";
import { type Alert, type ForgeEvent, type Ignored, ignored } from "../../domain/forge-events.ts";
import { clipMiddle, oneLine } from "../../domain/text.ts";
import type { Dialect, Header } from "./dialect.ts";
import { GITEA } from "./gitea.ts";
import { GITHUB } from "./github.ts";
import { GITLAB } from "./gitlab.ts";
import { isSigned, sha256 } from "./signature.ts";

const DIALECTS: Record<ForgeConfig["kind"], Dialect> = { github: GITHUB, gitea: GITEA, gitlab: GITLAB };
const MAX_ALERT_CHARS = 16_000;

export interface Received {
  id: string;
  name: string;
  event: ForgeEvent | Alert | Ignored;
  origin?: ReturnType<Dialect["origin"]>;
}

/** Gives nothing unless the secret's holder sent it. */
export function readWebhook(
  kind: ForgeConfig["kind"],
  secret: string,
  header: Header,
  body: Buffer,
): Received | undefined {
  const dialect = DIALECTS[kind];
  if (!dialect.isAuthentic(header, body, secret)) return undefined;
  const name = dialect.eventName(header);
  if (!name) throw new InputError(`The request names no event, as a webhook from ${kind} would.`);
  const text = new TextDecoder().decode(body);
  const payload = parseJson(text.startsWith("payload=") ? new URLSearchParams(text).get("payload") : text);
  if (payload === undefined) throw new InputError('The body is not JSON. Set the content type to "application/json".');
  const action = fieldAt(payload, "action");
  const origin = unlessMalformed(() => dialect.origin(payload));
  const read = Object.hasOwn(dialect.readers, name) ? dialect.readers[name] : undefined;
  const happening = read ? unlessMalformed(() => read(payload)) : ignored("Nothing follows from this kind of event.");
  const head = {
    id: idOf(dialect.deliveryId(header), body),
    name: oneLine(typeof action === "string" ? `${name}.${action}` : name, 100),
  };
  if ("kind" in origin) return { ...head, event: happening.kind === "ignored" ? happening : origin };
  return { ...head, origin, event: happening.kind === "ignored" ? happening : { ...happening, ...origin } };
}

/** Any body will do. Gives nothing unless the secret's holder sent it. */
export function readAlert(
  hook: string,
  config: HookConfig,
  secret: string,
  header: Header,
  body: Buffer,
): Received | undefined {
  if (!isSigned(body, secret, header(config.signatureHeader))) return undefined;
  const text = new TextDecoder().decode(body);
  const payload = parseJson(text);
  const head = { id: idOf(header("idempotency-key"), body), name: "alert" };
  if (fieldAt(payload, "status") === "resolved") return { ...head, event: ignored("The alert is resolved.") };
  const group = config.groupBy ? JSON.stringify(fieldAt(payload, config.groupBy)) : text;
  if (!group) return { ...head, event: ignored(`The body has no "${config.groupBy ?? "text"}" to tell its alert by.`) };
  return {
    ...head,
    event: { kind: "alert", hook, text: clipMiddle(text, MAX_ALERT_CHARS), group: sha256(group).slice(0, 8) },
  };
}

function idOf(given: string | undefined, body: Buffer): string {
  return oneLine(given ?? "", 200) || sha256(body);
}

function parseJson(text: string | null): unknown {
  try {
    return JSON.parse(text ?? "");
  } catch {
    return undefined;
  }
}

function fieldAt(payload: unknown, path: string): unknown {
  return path.split(".").reduce((value, key) => (value as Record<string, unknown> | null | undefined)?.[key], payload);
}

function unlessMalformed<Result>(read: () => Result): Result | Ignored {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof z.ZodError)) throw error;
    return ignored(`The payload has no usable "${error.issues[0]?.path.join(".")}".`);
  }
}
