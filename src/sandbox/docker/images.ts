import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import type Docker from "dockerode";
import { JobFailure, messageOf } from "../../domain/errors.ts";
import { packageFile } from "../../domain/package-files.ts";
import { BROWSER_IMAGE } from "../../domain/sandbox.ts";
import { oneLine } from "../../domain/text.ts";
import type { Image } from "../backend.ts";
import { archiveOf } from "./archive.ts";
import { followProgress, ifMissing, pullIfMissing } from "./engine.ts";

const DOCKERFILES = packageFile("docker/");
const PROXY_VARIABLES = ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"];

export async function resolveImage(
  docker: Docker,
  { name, baseImage }: { name: string | undefined; baseImage: string },
  onProgress: (line: string) => void,
  signal: AbortSignal,
): Promise<Image> {
  try {
    const isOwn = name === undefined || name === BROWSER_IMAGE;
    let tag = isOwn ? await build(docker, "sandbox", baseImage, onProgress, signal) : name;
    if (name === BROWSER_IMAGE) tag = await build(docker, "browser", tag, onProgress, signal);
    const { Id, Config } = await pullIfMissing(docker, tag, onProgress, signal);
    const env = Object.fromEntries((Config?.Env ?? []).map((pair) => pair.split(/=(.*)/s, 2)));
    return { name: tag, id: Id, env };
  } catch (cause) {
    signal.throwIfAborted();
    const what = name ? `get the image ${name}` : `build the default image on ${baseImage}`;
    const fix = /unauthorized|denied|no basic auth/i.test(messageOf(cause))
      ? 'Check its name, and if it is private, run "docker login" as the worker\'s user'
      : "Check the engine's network, or name an image that it has in sandbox.image or PULLWRIGHT_IMAGE";
    throw new JobFailure("setup_failed", `Docker could not ${what}: ${oneLine(messageOf(cause), 300)}. ${fix}.`, {
      cause,
    });
  }
}

async function build(
  docker: Docker,
  kind: "sandbox" | "browser",
  baseImage: string,
  onProgress: (line: string) => void,
  abortSignal: AbortSignal,
): Promise<string> {
  const content = await readFile(new URL(`${kind}.Dockerfile`, DOCKERFILES));
  const tag = `pullwright-${kind}:${createHash("sha256").update(content).update(baseImage).digest("hex").slice(0, 12)}`;
  if (await docker.getImage(tag).inspect().catch(ifMissing)) return tag;
  onProgress(`Building the default ${kind} image. This happens once and takes a few minutes.`);
  const proxies = PROXY_VARIABLES.flatMap((name) => (process.env[name] ? [[name, process.env[name]]] : []));
  const buildargs = { BASE_IMAGE: baseImage, ...Object.fromEntries(proxies) };
  // The host's network, so that a proxy on its loopback and an engine with no bridge both work.
  const options = { t: tag, buildargs, forcerm: true, networkmode: "host", abortSignal };
  await followProgress(await docker.buildImage(archiveOf([{ name: "Dockerfile", content }]), options), onProgress);
  return tag;
}
