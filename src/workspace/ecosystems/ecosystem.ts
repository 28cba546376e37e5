/** The files of the job's directory in the base commit. Paths are relative to that directory. */
export interface ProjectFiles {
  has(path: string): boolean;
  paths(pattern: RegExp): string[];
  /** An empty text for a file that is absent. */
  read(path: string): Promise<string>;
  readAll(paths: string[]): Promise<string[]>;
}

/** How one package manager prepares and tests a project. */
export interface Recipe {
  /** Installs the dependencies from nothing. Its result is kept in the snapshot. */
  install: string;
  /** Does again, on every fresh checkout, whatever `install` derives from the sources. */
  refresh?: string;
  test?: string;
  /** gitignore patterns for the dependency folders in the workspace. Never the project's own build. */
  keep?: string[];
  /** Prints the URLs of the configured registry, which stays open after setup. */
  registry?: string;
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
