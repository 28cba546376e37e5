import { z } from "zod";
import { defineTool } from "./tool.ts";

/** The plan lives in the call itself, where the model and the log's readers both find it. */
export const plan = defineTool(
  "plan",
  "For work of many parts: set out your whole plan, and again as it changes.",
  { items: z.array(z.object({ text: z.string(), done: z.boolean().optional() })) },
  async ({ items }) => {
    const open = items.filter((item) => !item.done);
    return `${items.length - open.length} of ${items.length} done.${open[0] ? ` Next: ${open[0].text}` : ""}`;
  },
);
