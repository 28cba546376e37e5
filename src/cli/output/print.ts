import { styleText } from "node:util";
import type { Status } from "../../domain/outcome.ts";
import type { JsonOption } from "../options.ts";

export type Style = Parameters<typeof styleText>[0];

export const STATUS_STYLES: Record<Status, Style> = {
  queued: "dim",
  running: "cyan",
  awaiting_approval: "yellow",
  succeeded: "green",
  failed: "red",
  skipped: "dim",
  cancelled: "dim",
};

export function paint(stream: NodeJS.WriteStream, style: Style, text: string): string {
  return stream.isTTY && stream.hasColors() ? styleText(style, text) : text;
}

/** A command's result, as JSON or for a person. */
export function print({ json }: JsonOption, value: unknown, format: (stream: NodeJS.WriteStream) => string): void {
  process.stdout.write(`${json ? JSON.stringify(value, null, 2) : format(process.stdout)}\n`);
}

/** Rows in columns. The last column is not padded. */
export function columns(rows: string[][]): string[][] {
  const widths = rows[0]?.map((_cell, index) => Math.max(...rows.map((row) => row[index]?.length ?? 0))) ?? [];
  return rows.map((row) => row.map((cell, index) => (index < row.length - 1 ? cell.padEnd(widths[index] ?? 0) : cell)));
}
