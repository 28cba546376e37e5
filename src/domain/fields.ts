import { z } from "zod";
import { MAX_COMMAND_CHARS } from "./size-limits.ts";
import { storable } from "./text.ts";

export function text(maxChars: number): z.ZodString {
  return z
    .string()
    .trim()
    .min(1, "must not be empty")
    .max(maxChars, `is longer than the limit of ${maxChars.toLocaleString("en-US")} characters; shorten it`)
    .refine((value) => value === storable(value), "holds a NUL or half of a surrogate pair; send valid text");
}

export const Command = text(MAX_COMMAND_CHARS);

export const Name = z.string().regex(/^[a-z0-9][\w.-]{0,63}$/i, {
  error: "must be 1 to 64 letters, digits, dots, hyphens or underscores",
  abort: true,
});

export const EnvName = z.string().regex(/^[a-z_]\w*$/i, "must be the name of an environment variable, not its value");

export const HttpUrl = z
  .url({ protocol: /^https?$/, error: "must be an http or https URL" })
  .refine((url) => !/^[^/]*\/\/[^/]*@/.test(url), "must not hold a user name or password")
  .overwrite((url) => url.replace(/\/+$/, ""));

// The rules of git-check-ref-format.
const BAD_REF = /[\p{Cc}\s~^:?*[\\]|\.\.|@\{|\/\/|^\/|[/.]$|(^|\/)\.|\.lock(\/|$)|^(@|HEAD)$|^refs\//u;

export const BranchName = text(200)
  .refine((name) => !name.startsWith("-"), 'looks like a git option; a branch name cannot start with "-"')
  .refine((name) => !BAD_REF.test(name), "is not a valid branch name; use one such as fix/pagination");

export const RelativePath = text(1000)
  .refine((path) => !/^\/|(^|\/)\.\.(\/|$)/.test(path), "must be a path inside the repository")
  .overwrite((path) => path.replace(/^(\.\/)+|\/+$/g, "") || ".");
