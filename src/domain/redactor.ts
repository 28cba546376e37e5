import { storable } from "./text.ts";

const MARK = "[redacted]";
// Local servers take keys such as "none", and hiding those would garble ordinary text.
const MIN_SECRET_CHARS = 8;
const TOKEN_SHAPES =
  /\b(?:gh[opsur]_[\w.-]{35,}\w|github_pat_\w{50,}|glpat-[\w.-]{19,}\w|sk-(?:ant|proj|or)-[\w-]{30,})/g;

/** The one place that knows this process's secrets. Logs, events and pull requests all pass through it. */
export class Redactor {
  #forms: string[] = [];

  add(secret: string | undefined): void {
    if (!secret || secret.length < MIN_SECRET_CHARS || this.#forms.includes(secret)) return;
    const forms = new Set([...this.#forms, secret, encodeURIComponent(secret), ...base64Forms(secret)]);
    this.#forms = [...forms].sort((a, b) => b.length - a.length);
  }

  /** Whether the text holds a registered secret, in any of its forms. */
  finds(text: string): boolean {
    return this.#forms.some((form) => text.includes(form));
  }

  text(text: string): string {
    const hidden = this.#forms.reduce((result, form) => result.replaceAll(form, MARK), text);
    return storable(hidden.replace(TOKEN_SHAPES, MARK));
  }

  /** A copy of a JSON value with every string redacted and fit to store. */
  value<T>(value: T): T {
    return JSON.parse(JSON.stringify(value, (_key, item) => (typeof item === "string" ? this.text(item) : item)));
  }
}

/** Inside a longer text, such as Basic credentials, a secret may start at any of base64's three alignments. */
function base64Forms(secret: string): string[] {
  return [0, 1, 2].map((offset) => {
    const bytes = Buffer.concat([Buffer.alloc(offset), Buffer.from(secret)]);
    return bytes.toString("base64").slice(Math.ceil((offset * 4) / 3), Math.floor((bytes.length * 4) / 3));
  });
}
