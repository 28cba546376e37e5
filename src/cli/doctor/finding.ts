export interface Finding {
  area: string;
  status: "ok" | "problem";
  text: string;
  /** For the operator's config. */
  lines?: string;
}

export function ok(area: string, text: string): Finding {
  return { area, status: "ok", text };
}

export function problem(area: string, text: string, lines?: string): Finding {
  return { area, status: "problem", text, lines };
}
