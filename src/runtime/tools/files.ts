import { z } from "zod";
import { InputError } from "../../domain/errors.ts";
import { imageOf, MAX_IMAGE_BYTES } from "../../domain/image.ts";
import { MB } from "../../domain/size-limits.ts";
import { shellQuote } from "../../domain/text.ts";
import { OutputLimitError } from "../../sandbox/sandbox.ts";
import { inStyleOf, replaceOnce } from "./replace.ts";
import { defineTool, type ToolContext, type ToolOutput } from "./tool.ts";

const READ_BYTES = 24_000;
const MAX_EDIT_BYTES = 16 * MB;
const FILE_TIMEOUT_MS = 60_000;
const MUST_BE_FILE = `[ -f "$f" ] || { echo "$f is not a file" >&2; exit 1; }`;

/** Runs a script in which `$f` is the path. */
function onFile(path: string, script: string, { sandbox, signal }: ToolContext, input?: Buffer): Promise<Buffer> {
  const options = { cwd: sandbox.cwd, signal, input, maxBytes: MAX_EDIT_BYTES, timeoutMs: FILE_TIMEOUT_MS };
  return sandbox.capture(`f=${shellQuote(path)}; ${script}`, options).catch((error) => {
    throw error instanceof OutputLimitError ? new InputError(`${path} is too large for this tool. Use bash.`) : error;
  });
}

/** In place, so that a file keeps its mode and a link stays a link. */
async function save(path: string, content: Buffer, context: ToolContext): Promise<string> {
  await onFile(path, `mkdir -p -- "$(dirname -- "$f")" && cat > "$f"`, context, content);
  return `Saved ${path}`;
}

async function readImage(path: string, context: ToolContext): Promise<ToolOutput> {
  const image = imageOf(await onFile(path, `head -c ${MAX_IMAGE_BYTES + 1} < "$f"`, context));
  if (image) return { text: `(${path})`, images: [image], failed: false };
  throw new InputError(`${path} is a binary file, and no PNG, JPEG, GIF or WebP of up to ${MAX_IMAGE_BYTES / MB} MB.`);
}

export const read = defineTool(
  "read",
  "Read a file or image. offset and limit count lines.",
  { path: z.string(), offset: z.number().optional(), limit: z.number().optional() },
  async ({ path, offset = 1, limit = 2000 }, context) => {
    const [first, count] = [offset, limit].map((number) => Math.min(Math.max(1, Math.floor(number)), 1e9)) as [
      number,
      number,
    ];
    const script = `${MUST_BE_FILE}; grep -ac '' < "$f"; tail -n +${first} < "$f" | head -n ${count} | head -c ${READ_BYTES}`;
    const output = await onFile(path, script, context);
    const total = Number.parseInt(String(output), 10);
    const bytes = output.subarray(output.indexOf("\n") + 1);
    if (bytes.includes(0)) return readImage(path, context);
    if (bytes.length === 0) return `(${path} has ${total} lines)`;
    const text = new TextDecoder().decode(bytes).replaceAll("\r\n", "\n");
    const isCut = bytes.length === READ_BYTES;
    if (isCut && !text.includes("\n")) return `${text}\n[Line ${first} is cut short. Use bash for the rest.]`;
    const shown = isCut ? text.slice(0, text.lastIndexOf("\n")) : text.replace(/\n$/, "");
    const next = first + shown.split("\n").length;
    return next > total ? shown : `${shown}\n[${total} lines in all. Go on with offset ${next}.]`;
  },
);

export const edit = defineTool(
  "edit",
  "Replace text that occurs exactly once in a file.",
  { path: z.string(), old: z.string(), new: z.string() },
  async (input, context) => {
    const content = await onFile(input.path, `${MUST_BE_FILE}; cat < "$f"`, context);
    return save(input.path, replaceOnce(content, input.old, input.new), context);
  },
);

export const write = defineTool(
  "write",
  "Create or overwrite a file.",
  { path: z.string(), content: z.string() },
  async ({ path, content }, context) => {
    const start = await onFile(path, `[ ! -f "$f" ] || head -c 8192 < "$f"`, context);
    return save(path, inStyleOf(start, content), context);
  },
);
