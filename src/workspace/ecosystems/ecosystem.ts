import type { Pin } from "../toolchains/pins.ts";

/** The files below one folder of a commit. Paths are relative to that folder. */
export interface ProjectFiles {
  /** The folder from the repository's root, with a closing slash. Empty for the root. */
  prefix: string;
  has(path: string): boolean;
  paths(pattern: RegExp): string[];
  /** An empty text for a file that is absent. */
  read(path: string): Promise<string>;
  readAll(paths: string[]): Promise<string[]>;
  parent(): ProjectFiles | undefined;
}

/** How one package manager prepares and tests a project. Its commands start in the project's folder. */
export interface Recipe {
  /** The toolchains that it runs on, with the versions that its manifests accept. */
  needs: Pin[];
  /** Installs the package manager itself, for a custom setup that names it. */
  provide?: string;
  /** Installs the dependencies from nothing. Its result is kept in the snapshot. */
  install: string;
  /** Does again, on every fresh checkout, whatever `install` derives from the sources. */
  refresh?: string;
  test?: string;
  /** gitignore patterns for the dependency folders in the workspace. Never the project's own build. */
  keep?: string[];
  /** Prints the URLs of the configured registry, which stays open after setup. */
  registry?: string;
  /** Behind a proxy it opens a new connection for each package. */
  reconnects?: boolean;
  env?: Record<string, string>;
}

export interface Ecosystem {
  name: string;
  /** Of one language, the first ecosystem that matches is used. */
  language: string;
  /** The paths whose content decides what gets installed. */
  manifests: RegExp;
  detect(files: ProjectFiles): Promise<Recipe | undefined> | Recipe | undefined;
}

/** A folder and those above it, the nearest first. */
export function lineage(files: ProjectFiles): ProjectFiles[] {
  const parent = files.parent();
  return [files, ...(parent ? lineage(parent) : [])];
}

/** The way up from a folder to one above it, with a closing slash. Empty if they are the same. */
export function wayUp(from: ProjectFiles, to: ProjectFiles): string {
  return from.prefix.slice(to.prefix.length).replace(/[^/]+/g, "..");
}

export function need(name: string, version: string | undefined = "*", source = ""): Pin {
  return { name, version, source };
}
