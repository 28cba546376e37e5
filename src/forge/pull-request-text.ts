import { clipMiddle } from "../domain/text.ts";

// Of the 65,536 characters that a body may have, these are kept free.
const MAX_BODY_CHARS = 65_000;
const MAX_TEMPLATE_CHARS = 8000;
const TEMPLATE =
  /^((\.github|\.gitea|\.forgejo|docs)\/)?pull_request_template(\.md|\.txt)?$|^\.gitlab\/merge_request_templates\/default\.md$/i;
const DESCRIPTION_HEADING = /^#{1,6} +\W*(description|summary|overview|what|(proposed )?changes)\b.*$/gim;

/** A line that Markdown does not show, by which we know our own texts again. */
export function mark(what = ""): string {
  return `[//]: # (pullwright${what && ` ${what})`}`;
}

/** The one in the forge's own folder goes first. */
export function templateAmong(paths: Iterable<string>): string | undefined {
  return [...paths].filter((path) => TEMPLATE.test(path)).sort()[0];
}

/**
 * Puts our account where the repository's template asks for a description, or else above it. The rest of the template
 * stays as it is: we tick no box for a claim that we have not measured.
 */
export function pullRequestText(
  account: string,
  { template = "", closes, commit }: { template?: string; closes?: number; commit: string },
): string {
  const whole = template.replaceAll("\r\n", "\n").replace(/^---\n.*?\n---\n/s, "");
  const form = (whole.length > MAX_TEMPLATE_CHARS ? whole.replace(/<!--.*?-->/gs, "") : whole).slice(
    0,
    MAX_TEMPLATE_CHARS,
  );
  // A heading inside a comment or a code block would take our account out of sight.
  const shown = form.replace(/<!--.*?(-->|$)|```.*?(```|$)/gs, (hidden) => hidden.replace(/./g, " "));
  const [heading] = shown.matchAll(DESCRIPTION_HEADING);
  const at = heading ? heading.index + heading[0].length : 0;
  const ours = [clipMiddle(account, MAX_BODY_CHARS - form.length), closes ? `Closes #${closes}` : "", mark(commit)];
  return [form.slice(0, at), ...ours, form.slice(at)]
    .map((part) => part.trim())
    .filter(Boolean)
    .join("\n\n");
}
