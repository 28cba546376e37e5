import { z } from "zod";
import { shellQuote } from "../../domain/text.ts";
import { bash } from "./bash.ts";
import { defineTool } from "./tool.ts";

/** For an agent that may not have `bash`, because it must not write. */
export const search = defineTool(
  "search",
  "Find lines by regular expression, or with no pattern list files. path is a folder or glob.",
  { pattern: z.string().optional(), path: z.string().optional() },
  ({ pattern, path }, context) => {
    const find = pattern ? `grep --untracked -InP -e ${shellQuote(pattern)}` : "ls-files -co --exclude-standard";
    // git grep exits 1 when nothing matches.
    return bash.run({ command: `git ${find} -- ${shellQuote(path || ".")} || [ $? = 1 ]` }, context);
  },
);
