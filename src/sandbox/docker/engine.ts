import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import type Docker from "dockerode";
import { oneLine } from "../../domain/text.ts";
import { credentialsFor } from "./cli-config.ts";

/** Turns the engine's "no such thing" into nothing, and lets every other failure through. */
export function ifMissing(error: { statusCode?: number }): undefined {
  if (error.statusCode !== 404) throw error;
}

const PROGRESS_MS = 3000;

/** Follows a pull or a build, whose failure arrives inside the stream. Of its many lines, one now and then is passed on. */
export async function followProgress(stream: NodeJS.ReadableStream, onProgress: (line: string) => void): Promise<void> {
  let last = "";
  let shownAt = 0;
  for await (const line of createInterface({ input: stream as Readable })) {
    const update: { stream?: string; status?: string; id?: string; progress?: string; error?: string } =
      JSON.parse(line);
    if (update.error) throw new Error(`${last} ${update.error.slice(-150)}`.trim());
    const text = update.stream ?? (update.status && !update.progress ? `${update.status} ${update.id ?? ""}` : "");
    last = oneLine(text, 120) || last;
    if (!last || Date.now() - shownAt < PROGRESS_MS) continue;
    shownAt = Date.now();
    onProgress(last);
  }
}

export async function pullIfMissing(
  docker: Docker,
  name: string,
  onProgress: (line: string) => void,
  abortSignal?: AbortSignal,
): Promise<Docker.ImageInspectInfo> {
  const present = await docker.getImage(name).inspect().catch(ifMissing);
  if (present) return present;
  onProgress(`Pulling ${name}`);
  const authconfig = await credentialsFor(process.env, name, (await docker.info()).IndexServerAddress ?? "");
  await followProgress(await docker.pull(name, { abortSignal, authconfig }), onProgress);
  return docker.getImage(name).inspect();
}
