import { closest } from "fastest-levenshtein";
import { z } from "zod";
import { InputError } from "./errors.ts";
import { oneLine } from "./text.ts";

const MAX_PROBLEMS = 10;

/** Says where in the source a path lies, as a prefix for its message. */
export type Locate = (path: PropertyKey[]) => string;

export function nearest(word: string, choices: readonly string[]): string {
  return closest(word.slice(0, 100).toLowerCase(), choices);
}

/** An object whose unknown keys are errors that suggest the nearest known one. */
export function strict<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  const suggest = (key: string): string =>
    `unknown key "${oneLine(key, 60)}"; did you mean "${nearest(key, Object.keys(shape))}"?`;
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === "unrecognized_keys" ? issue.keys.slice(0, MAX_PROBLEMS).map(suggest).join(" ") : undefined,
  });
}

export function parseInput<Schema extends z.ZodType>(
  schema: Schema,
  value: unknown,
  locate: Locate = () => "",
): z.output<Schema> {
  const result = schema.safeParse(value, {
    error: ({ code, input }) => {
      if (code === "invalid_type" && input === undefined) return "is required";
      return code === "invalid_type" && input?.constructor === Object && Object.keys(input).length === 0
        ? "has no value"
        : undefined;
    },
  });
  if (result.success) return result.data;
  const problems = result.error.issues.flatMap(innermost).slice(0, MAX_PROBLEMS);
  throw new InputError(problems.map((issue) => describe(issue, locate)).join("\n"));
}

/** A union's own message says nothing. The branch that came closest to matching does. */
function innermost(issue: z.core.$ZodIssue): z.core.$ZodIssue[] {
  if (issue.code === "invalid_key") return issue.issues.map((inner) => ({ ...inner, path: issue.path }));
  if (issue.code !== "invalid_union") return [issue];
  const isWrongKind = (each: z.core.$ZodIssue): boolean => each.path.length === 0 && each.code === "invalid_type";
  const [best] = issue.errors.filter((branch) => !branch.some(isWrongKind)).sort((a, b) => a.length - b.length);
  const issues = best ?? issue.errors[0];
  return issues?.flatMap((inner) => innermost({ ...inner, path: [...issue.path, ...inner.path] })) ?? [issue];
}

function describe(issue: z.core.$ZodIssue, locate: Locate): string {
  const place = locate(issue.code === "unrecognized_keys" ? [...issue.path, ...issue.keys.slice(0, 1)] : issue.path);
  return `${place}${issue.path.length > 0 ? `${issue.path.join(".")}: ` : ""}${issue.message}`;
}
