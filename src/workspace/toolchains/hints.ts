import type { Tool } from "../../domain/toolchain.ts";
import { lineage, type ProjectFiles } from "../ecosystems/ecosystem.ts";
import type { Pin } from "./pins.ts";

// Versions that a repository states in passing. They count for a tool that has no pin of its own.

const WORKFLOWS = /^\.(github|gitea|forgejo)\/workflows\/[^/]+\.ya?ml$/;
/** A key such as `node-version` or `python`, with its value: the rest of the line and any list below it. */
const SETTING = /(?<![\w.-])(node|python)(?:[-_]?versions?)?:(.*(?:\r?\n *- *["']?\d.*)*)/g;
/** The line of releases that a version belongs to. */
const SERIES = { node: /(?<![\w.-])[1-9]\d(?!\d)/g, python: /(?<![\w.-])3\.\d+/g };

/** The oldest Node and Python that the repository's own CI runs on. Its dependencies may well refuse an older one. */
export async function workflowFloors(files: ProjectFiles): Promise<Pin[]> {
  const root = lineage(files).at(-1) ?? files;
  const paths = root.paths(WORKFLOWS);
  const found = (await root.readAll(paths)).flatMap((text, index) =>
    [...text.replace(/#.*/g, "").matchAll(SETTING)].flatMap(([, name = "", value = ""]) =>
      (value.match(SERIES[name as keyof typeof SERIES]) ?? []).map((series) => ({ name, series, index })),
    ),
  );
  found.sort((a, b) => a.series.localeCompare(b.series, "en", { numeric: true }));
  return found
    .filter((each) => found.find(({ name }) => name === each.name) === each)
    .map(({ name, series, index }) => ({
      name,
      version: `>=${series}`,
      source: paths[index] ?? "",
      isPreference: true,
    }));
}

/** The official images and those for dev containers, whose tags may start with the image's own version. */
const IMAGES: [Tool, RegExp][] = [
  ["node", /(?:^|\/)(?:(?:java|type)script-)?node:(?:[\w.]+-)?([1-9]\d(?:\.\d+)*)(?:$|[-@])/],
  ["python", /(?:^|\/)python:(?:[\w.]+-)?(3\.\d+(?:\.\d+)?)(?:$|[-@])/],
  ["go", /(?:^|\/)go(?:lang)?:(?:[\w.]+-)?(1\.[1-9]\d(?:\.\d+)?)(?:$|[-@])/],
  ["rust", /(?:^|\/)rust:(?:[\w.]+-)?(1\.[1-9]\d+(?:\.\d+)?)(?:$|[-@])/],
  ["java", /(?:^|\/)(?:java|eclipse-temurin):(?:[\w.]+-)?(8|[1-9]\d)(?:$|[-@.])/],
];

/** The version that a dev container's image is named after, which bubblewrap can meet without the image. */
export function pinOfImage({ version: image, source }: Pin): Pin[] {
  return IMAGES.flatMap(([name, pattern]) => {
    const version = pattern.exec(image)?.[1];
    return version ? [{ name, version, source }] : [];
  });
}
