import { extname } from "node:path";

/** Those that a browser insists on. It finds out the rest by itself. */
const MEDIA_TYPES: Record<string, string> = {
  ".html": "text/html",
  ".htm": "text/html",
  ".js": "text/javascript",
  ".mjs": "text/javascript",
  ".css": "text/css",
  ".json": "application/json",
  ".svg": "image/svg+xml",
  ".wasm": "application/wasm",
  ".xhtml": "application/xhtml+xml",
  ".txt": "text/plain",
};

export function mediaTypeOfPath(path: string): string {
  const type = MEDIA_TYPES[extname(path).toLowerCase()];
  if (!type) return "application/octet-stream";
  return type.startsWith("text/") ? `${type}; charset=utf-8` : type;
}
