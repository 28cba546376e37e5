import { readFile } from "node:fs/promises";
import { extname } from "node:path";
import { promisify } from "node:util";
import { gzip } from "node:zlib";
import { NotFoundError } from "../../domain/errors.ts";
import { packageFile } from "../../domain/package-files.ts";
import type { Api } from "../context.ts";

const BUILT = packageFile("dist/dashboard/");

const SECTIONS = ["jobs", "search", "automations", "deliveries", "settings", "reference"];

const POLICY = [
  ...["default-src 'none'", "script-src 'self'", "style-src 'self'", "font-src 'self'", "connect-src 'self'"],
  ...["img-src 'self' data:", "base-uri 'self'", "form-action 'none'", "frame-ancestors 'none'"],
  ...["require-trusted-types-for 'script'", "trusted-types 'none'"],
].join("; ");

const TYPES: Record<string, string> = {
  ".js": "text/javascript; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".svg": "image/svg+xml",
  ".woff2": "font/woff2",
};

/** The page and its assets hold no data, so they need no token. */
export function dashboardRoutes(api: Api): void {
  const options = { config: { isPublic: true }, schema: { hide: true } };
  const packed = new Map<string, Buffer>();

  for (const route of ["/", ...SECTIONS.flatMap((section) => [`/${section}`, `/${section}/*`])]) {
    api.get(route, options, async ({ url }, reply) => {
      // A relative base finds the root under any prefix, with nothing to configure and no header to trust.
      const depth = (url.split("?")[0] ?? "").split("/").length - 2;
      const page = String(await built("index.html")).replace(
        '<base href="./"',
        `<base href="./${"../".repeat(depth)}"`,
      );
      return reply.type("text/html; charset=utf-8").header("content-security-policy", POLICY).send(page);
    });
  }

  api.get<{ Params: { name: string } }>("/assets/:name", options, async ({ params: { name }, headers }, reply) => {
    const type = /^\w[\w.-]*$/.test(name) && TYPES[extname(name)];
    if (!type) throw new NotFoundError("There is no such file.");
    const bytes = await built(`assets/${name}`);
    // Each name holds a hash of the content.
    reply.type(type).headers({ "cache-control": "public, max-age=31536000, immutable", vary: "accept-encoding" });
    if (!headers["accept-encoding"]?.includes("gzip")) return reply.send(bytes);
    if (!packed.has(name)) packed.set(name, await promisify(gzip)(bytes));
    return reply.header("content-encoding", "gzip").send(packed.get(name));
  });
}

function built(path: string): Promise<Buffer> {
  return readFile(new URL(path, BUILT)).catch(() => {
    throw new NotFoundError("The dashboard has no such file. If it was upgraded, load the page again.");
  });
}
