import { z } from "zod";

export const Base = z.object({ branch: z.string(), commit: z.string() });
export type Base = z.infer<typeof Base>;

export const Change = z.object({
  branch: z.string(),
  commit: z.string(),
  tree: z.string(),
  files: z.int(),
  additions: z.int(),
  deletions: z.int(),
  title: z.string(),
  leftOut: z.array(z.string()).describe("Paths that setup or the checks wrote, which are not part of the change"),
});
export type Change = z.infer<typeof Change>;

/** With the base commit, enough for any worker to make the very same commit again. */
export interface StoredCommit {
  patch: Buffer;
  /** The commit as git stores it. */
  object: string;
}
