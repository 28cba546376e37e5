import { posix } from "node:path";
import { JobFailure } from "../domain/errors.ts";
import type { ProjectFiles } from "./ecosystems/ecosystem.ts";
import type { Tree } from "./tree.ts";

/** Gives views of a commit's folders, which share what they have read. */
export function foldersOf(tree: Tree): (directory: string) => ProjectFiles {
  const texts = new Map<string, Promise<string>>();
  const views = new Map<string, ProjectFiles>();

  function readAll(paths: string[]): Promise<string[]> {
    const unread = paths.filter((path) => !texts.has(path));
    const reading = tree.readAll(unread);
    for (const [index, path] of unread.entries()) {
      texts.set(
        path,
        reading.then((all) => all[index] ?? ""),
      );
    }
    return Promise.all(paths.map((path) => texts.get(path) ?? ""));
  }

  function filesIn(directory: string): ProjectFiles {
    const known = views.get(directory);
    if (known) return known;
    const prefix = directory === "." ? "" : `${directory}/`;
    const paths = [...tree.entries.keys()].flatMap((path) =>
      path.startsWith(prefix) ? path.slice(prefix.length) : [],
    );
    if (prefix && paths.length === 0) {
      throw new JobFailure(
        "repo_error",
        `The base commit has no directory "${directory}". Correct the job's directory.`,
      );
    }
    const files: ProjectFiles = {
      prefix,
      has: (path) => tree.entries.has(prefix + path),
      paths: (pattern) => paths.filter((path) => pattern.test(path)),
      readAll: (names) => readAll(names.map((name) => prefix + name)),
      read: async (path) => (await readAll([prefix + path]))[0] ?? "",
      parent: () => (prefix ? filesIn(posix.dirname(directory)) : undefined),
    };
    views.set(directory, files);
    return files;
  }
  return filesIn;
}
