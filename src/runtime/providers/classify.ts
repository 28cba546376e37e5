import { rootMessageOf } from "../../domain/errors.ts";
import { oneLine } from "../../domain/text.ts";
import { ModelError } from "../model.ts";
import type { Endpoint } from "./endpoint.ts";

const OUT_OF_MONEY =
  /insufficient_quota|credit.balance|spend_limit|exceeded_current_quota|insufficient.(balance|credits)|billing_error|"code":"?1113/i;
const OVERFLOW =
  /context.length|context.window|context.size|prompt is too long|model token limit|token length too long|input token count/i;
const NO_IMAGES = /image|\bvision|multi-?modal|content must be a string/i;
const FATAL_IN_STREAM = /invalid_request|invalid_prompt|authentication|permission|not_found/;

/** The fields that both SDKs' errors share. An error in mid-stream has no status. */
interface SdkError {
  status?: number;
  headers?: Headers;
  error?: { message?: string; error?: { message?: string } };
}

export function classify(cause: unknown, endpoint: Endpoint): ModelError {
  if (cause instanceof ModelError) return cause;
  const { status, headers, error } = cause as SdkError;
  const said = oneLine(String(error?.error?.message ?? error?.message ?? rootMessageOf(cause)), 300).replace(/\.$/, "");
  const details = `${said} ${JSON.stringify(error)}`;
  const what = status
    ? `The provider answered ${status}: ${said}.`
    : `The request to ${endpoint.baseUrl} failed: ${said}.`;
  const fatal = (fix: string): ModelError => new ModelError("fatal", `${what} ${fix}`, { cause });

  // Before the rule for 429, since waiting does not add money.
  if (status === 402 || OUT_OF_MONEY.test(details))
    return fatal("Add credit or raise the spending limit there, then retry.");
  if (status === 401 || status === 403)
    return fatal(`Check the key in ${endpoint.apiKeyEnv ?? "the provider's apiKeyEnv"}.`);
  if (status === 413 || (status !== 429 && OVERFLOW.test(details))) return new ModelError("overflow", what, { cause });
  if (status && status !== 429 && status <= 500 && NO_IMAGES.test(said))
    return new ModelError("images", what, { cause });
  if (headers?.has("location")) return fatal(`It points to ${headers.get("location")}. Check the provider's baseUrl.`);
  if (status === 404) return fatal("Check the model's name and the provider's baseUrl.");
  const isTransient = status ? [408, 409, 429].includes(status) || status >= 500 : !FATAL_IN_STREAM.test(details);
  if (!isTransient) return fatal("Check the model's settings and the provider's dialect.");
  return new ModelError("transient", what, { cause, retryAfterMs: retryAfterMs(headers) });
}

function retryAfterMs(headers: Headers | undefined): number | undefined {
  const exact = headers?.get("retry-after-ms");
  const value = headers?.get("retry-after");
  const ms = exact ? Number(exact) : value ? Number(value) * 1000 || Date.parse(value) - Date.now() : Number.NaN;
  // A timer cannot hold much more, and the job's time limit comes long before.
  return Number.isNaN(ms) ? undefined : Math.min(Math.max(ms, 0), 24 * 3600_000);
}
