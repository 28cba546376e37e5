import { existsSync, readdirSync, statSync } from "node:fs";

export function isOlder(product, sources) {
  if (!existsSync(product)) return true;
  const inside = (path) =>
    statSync(path).isDirectory() ? readdirSync(path, { recursive: true }).map((name) => `${path}/${name}`) : [];
  const madeAt = statSync(product).mtimeMs;
  return sources.flatMap((path) => [path, ...inside(path)]).some((path) => statSync(path).mtimeMs > madeAt);
}

export function isBuildStale() {
  return isOlder("dist/guest.cjs", ["src", "package-lock.json", "scripts"]);
}
