import picomatch from "picomatch";
import type { Finding, GateSettings } from "../../domain/gate.ts";
import { MB } from "../../domain/size-limits.ts";
import { plural } from "../../domain/text.ts";
import { type FileDiff, isUnread, linesOnlyIn } from "../change/diff.ts";
import { isNamedAsTest, LOCKFILE } from "../change/roles.ts";
import { listed } from "../naming.ts";

/** What runs with the forge's secrets once it is pushed, or decides who and what judges later changes. */
const PROTECTED = [
  ".{github,gitea,forgejo}/{workflows,actions}/**",
  "{.circleci,.buildkite,.woodpecker,.teamcity,.ci,.gitlab/ci}/**",
  "{.travis,.drone,.woodpecker,.cirrus,.appveyor,appveyor,azure-pipelines,bitbucket-pipelines,cloudbuild}.{yml,yaml}",
  "**/{*.gitlab-ci.yml,Jenkinsfile,CODEOWNERS,.pullwright.yaml}",
];
const MAX_GROWTH_BYTES = 5 * MB;

export function protectedPaths(files: FileDiff[], settings: GateSettings): Finding[] {
  const own = settings.protectedPaths.map((glob) => glob.replace(/^\.?\/|\/$/g, "")).filter(Boolean);
  const isProtected = picomatch([...PROTECTED, ...own.flatMap((glob) => [glob, `${glob}/**`])], {
    dot: true,
    nocase: true,
  });
  // A link in place of a folder changes all that lies under it.
  const paths = files.filter(
    ({ path, after }) => isProtected(path) || (after?.mode === "120000" && isProtected(`${path}/workflows/x`)),
  );
  if (paths.length === 0) return [];
  return [{ kind: "protected_path", message: `The change touches ${listed(paths.map(({ path }) => path))}.` }];
}

/** The checks of a job's directory say nothing of the rest. A workspace's lockfile lies above its members. */
export function outsideDirectory(files: FileDiff[], directory: string): Finding[] {
  const isOwn = (path: string): boolean =>
    path.startsWith(`${directory}/`) || (LOCKFILE.test(path) && directory.startsWith(path.replace(/[^/]*$/, "")));
  const paths = directory === "." ? [] : files.map(({ path }) => path).filter((path) => !isOwn(path));
  if (paths.length === 0) return [];
  return [{ kind: "protected_path", message: `The change reaches outside ${directory}: ${listed(paths)}.` }];
}

export function oversize(files: FileDiff[], { maxFiles, maxLines }: GateSettings): Finding[] {
  const oldIds = new Set(files.flatMap(({ before, after }) => (after ? [] : before?.id)));
  const moved = files.filter(({ before, after }) => !before && oldIds.has(after?.id)).length;
  const written = files.filter(({ path }) => !LOCKFILE.test(path));
  const growth = written.reduce((sum, { before, after }) => sum + (after?.bytes ?? 0) - (before?.bytes ?? 0), 0);
  const lines = linesOnlyIn("after", written).length + linesOnlyIn("before", written).length;
  const excess = [
    files.length - moved > maxFiles && `${plural(files.length - moved, "file")} (gate.maxFiles is ${maxFiles})`,
    lines > maxLines && `${plural(lines, "line")} (gate.maxLines is ${maxLines})`,
    growth > MAX_GROWTH_BYTES && `${Math.ceil(growth / MB)} MB of new content`,
    files.some(({ after }) => isUnread(after)) && "more content than can be scanned",
  ].filter(Boolean);
  return excess.length > 0 ? [{ kind: "oversized", message: `The change is large: ${excess.join(", ")}.` }] : [];
}

export function conflictMarkers(files: FileDiff[]): Finding[] {
  // Docs and tests may show a conflict, though not with a commit's whole id as ours have.
  const hasMarkers = (path: string, text = ""): boolean =>
    (/\.(md|rst|adoc)$/.test(path) || isNamedAsTest(path) ? /^(<{7}|>{7}) \w{40}/m : /^(<{7}|>{7}) \w/m).test(text);
  const paths = files.flatMap(({ path, before, after }) =>
    hasMarkers(path, after?.text) && !hasMarkers(path, before?.text) ? path : [],
  );
  return paths.length > 0
    ? [{ kind: "conflict_markers", message: `Conflict markers are left in ${listed(paths)}.` }]
    : [];
}
