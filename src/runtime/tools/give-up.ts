import { z } from "zod";
import { defineTool } from "./tool.ts";

export const giveUp = defineTool(
  "give_up",
  "Stop without a change.",
  { reason: z.string() },
  async ({ reason }) => reason,
);
