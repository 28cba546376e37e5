import { createHash, randomUUID } from "node:crypto";
import { readFile } from "node:fs/promises";
import type Docker from "dockerode";
import { JobFailure, messageOf } from "../../domain/errors.ts";
import { GUEST_BUNDLE, GUEST_FOLDER } from "../layout.ts";
import { archiveOf, firstFileOf } from "./archive.ts";
import { ifMissing, pullIfMissing } from "./engine.ts";

const NODE_IN_BASE_IMAGE = "/usr/local/bin/node";
const ENGINE_ARCHITECTURES: Record<string, string> = { x64: "amd64", arm64: "arm64" };

/**
 * The volume that holds Node and the guest, so that any image with glibc serves unchanged.
 * A second, empty volume points to it and is made last: workers that race agree on one that is complete.
 */
export async function guestVolume(docker: Docker, baseImage: string, anyImage: string): Promise<string> {
  const guest = await readFile(GUEST_BUNDLE);
  const pointerName = `pullwright-guest-${createHash("sha256").update(guest).digest("hex").slice(0, 12)}`;
  const pointer = docker.getVolume(pointerName);
  const known = (await pointer.inspect().catch(ifMissing))?.Labels.volume;
  if (known && (await docker.getVolume(known).inspect().catch(ifMissing))) return known;
  if (known) await pointer.remove().catch(ifMissing);

  const volume = `${pointerName}-${randomUUID().slice(0, 8)}`;
  const files = [
    { name: "node", content: await nodeBinary(docker, baseImage), mode: 0o755 },
    { name: "guest.cjs", content: guest },
  ];
  await withContainer(docker, anyImage, [`${volume}:${GUEST_FOLDER}`], (container) =>
    container.putArchive(archiveOf(files), { path: GUEST_FOLDER }),
  );
  await docker.createVolume({ Name: pointerName, Labels: { volume } });
  const winner = (await pointer.inspect()).Labels.volume ?? volume;
  if (winner !== volume) await docker.getVolume(volume).remove();
  return winner;
}

async function nodeBinary(docker: Docker, baseImage: string): Promise<Buffer> {
  try {
    await pullIfMissing(docker, baseImage, () => {});
    return await withContainer(docker, baseImage, [], async (container) =>
      firstFileOf(await container.getArchive({ path: NODE_IN_BASE_IMAGE })),
    );
  } catch (cause) {
    // An engine that can pull nothing is still of use where the worker's own Node fits it.
    const fits = process.platform === "linux" && ENGINE_ARCHITECTURES[process.arch] === (await docker.version()).Arch;
    const isSelfContained = !(process.config.variables as { node_shared?: boolean }).node_shared;
    if (fits && isSelfContained) return readFile(process.execPath);
    const fix = `Set sandbox.baseImage to an image with Node at ${NODE_IN_BASE_IMAGE}`;
    throw new JobFailure("infra_error", `Could not take Node from ${baseImage}: ${messageOf(cause)}. ${fix}.`, {
      cause,
    });
  }
}

/** The container is never started. It only gives access to files. */
async function withContainer<Result>(
  docker: Docker,
  image: string,
  binds: string[],
  use: (container: Docker.Container) => Promise<Result>,
): Promise<Result> {
  const HostConfig = { Binds: binds, NetworkMode: "none" };
  const container = await docker.createContainer({ Image: image, Entrypoint: ["true"], HostConfig });
  return use(container).finally(() => container.remove({ v: true }));
}
