import { readFile } from "node:fs/promises";
import type { z } from "zod";
import { InputError, messageOf } from "../domain/errors.ts";
import { parseYaml } from "../domain/parse-yaml.ts";

/** These are the user's own files, in which thousands of automations may share one anchor. */
const MAX_ALIASES = 100_000;

export async function readYaml<Schema extends z.ZodType>(schema: Schema, file: string): Promise<z.output<Schema>> {
  const text = await readFile(file, "utf8").catch((cause) => {
    throw new InputError(`Could not read ${file}: ${messageOf(cause)}. Check the path.`, { cause });
  });
  return parseYaml(schema, text, file, MAX_ALIASES);
}
