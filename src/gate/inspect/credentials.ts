import { posix } from "node:path";
import { setImmediate as yieldTurn } from "node:timers/promises";
import type { Finding } from "../../domain/gate.ts";
import type { Redactor } from "../../domain/redactor.ts";
import type { FileDiff } from "../change/diff.ts";
import { listed } from "../naming.ts";

/** A password for one of these opens nothing: tests, docs and Compose files are full of them. */
const NO_REAL_HOST =
  /@(localhost|127\.[\d.]+|\[::1\]|[\w-]+|([\w-]+\.)*(example(\.(com|org|net))?|test|invalid|local(host)?))(?![\w.-])/i;
const URL_RULE = /basicauth|connection-string/;
/** GitLab, Stripe, Google, Hugging Face and PyPI, some forms of which the scanner lets pass. */
const MORE_SHAPES =
  /\b(?:glpat-[\w-]{20,}|[sr]k_live_\w{24,}|AIza[\w-]{35}(?![\w-])|hf_[a-zA-Z]{34}\b|pypi-AgEI[\w-]{50,})/g;
const MAX_PLACES = 20;

/** Finds the credentials that a change brings in, by their shape and, for the worker's own, by their value. */
export async function credentials(files: FileDiff[], redactor: Pick<Redactor, "finds">): Promise<Finding[]> {
  const scan = await loadScanner();
  const isOld = (secret: string): boolean => files.some(({ before }) => before?.text.includes(secret));
  const places: string[] = [];
  for (const { path, before, after } of files) {
    if (redactor.finds(path) && !before) places.push("a file's name (one of the worker's own secrets)");
    if (!after?.text || places.length >= MAX_PLACES) continue;
    const known = new Set(before?.text.split("\n"));
    const index = after.text.split("\n").findIndex((line) => !known.has(line) && redactor.finds(line));
    if (index >= 0) places.push(`${path}:${index + 1} (one of the worker's own secrets)`);

    for (const { ruleId, messageId, range, loc } of await scan(path, after.text)) {
      const secret = after.text.slice(range[0], range[1]);
      if (messageId === "AWSAccountID" || isOld(secret) || (URL_RULE.test(ruleId) && NO_REAL_HOST.test(secret)))
        continue;
      if (loc.start.line !== index + 1) places.push(`${path}:${loc.start.line} (${messageId})`);
    }
    const token = [...after.text.matchAll(MORE_SHAPES)].find(([secret]) => !isOld(secret));
    const place = token && `${path}:${after.text.slice(0, token.index).split("\n").length} `;
    if (place && !places.some((named) => named.startsWith(place))) places.push(`${place}(an access token)`);
    // The worker's lease is renewed on this same thread.
    await yieldTurn();
  }
  if (places.length === 0) return [];
  return [{ kind: "credential", message: `The change holds a credential, and is never pushed: ${listed(places)}.` }];
}

type Scan = (
  path: string,
  content: string,
) => Promise<Awaited<ReturnType<typeof import("@secretlint/core").lintSource>>["messages"]>;

async function loadScanner(): Promise<Scan> {
  const [{ lintSource }, preset] = await Promise.all([
    import("@secretlint/core"),
    import("@secretlint/secretlint-rule-preset-recommend"),
  ]);
  // Without the rule that lets a comment switch the others off.
  const rules = preset.rules
    .filter(({ meta }) => !meta.id.endsWith("filter-comments"))
    .map((rule) => ({ id: rule.meta.id, rule, options: { enableIDScanRule: true } }));
  return async (filePath, content) => {
    // For a .p12 file one rule would open the path on the host.
    const ext = posix.extname(filePath).replace(".p12", "");
    const source = { filePath, ext, content, contentType: "text" } as const;
    return (await lintSource({ source, options: { config: { rules } as never } })).messages;
  };
}
