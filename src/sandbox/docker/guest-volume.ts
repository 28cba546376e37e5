import { createHash, randomUUID } from "node:crypto";
import { readFile } from "node:fs/promises";
import type Docker from "dockerode";
import { JobFailure, messageOf } from "../../domain/errors.ts";
import { GUEST_BUNDLE, GUEST_FOLDER } from "../layout.ts";
import { type ArchiveEntry, archiveOf, fileIn } from "./archive.ts";
import { ifMissing, pullIfMissing } from "./engine.ts";

const NODE_IN_BASE_IMAGE = "/usr/local/bin/node";
/** Node needs it, and slim images lack it. */
const LIBATOMIC = "libatomic.so.1";
const DEBIAN_LIBRARIES = ["/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu"];
/** Where the loader looks last, in Debian's family and in Red Hat's. So an image's own library comes first. */
const LAST_RESORTS = ["/usr/lib", "/usr/lib64"];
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
  const files = [...(await nodeFiles(docker, baseImage)), { name: "guest.cjs", content: guest }];
  await withContainer(docker, anyImage, [`${volume}:${GUEST_FOLDER}`], (container) =>
    container.putArchive(archiveOf(files), { path: GUEST_FOLDER }),
  );
  await docker.createVolume({ Name: pointerName, Labels: { volume } });
  const winner = (await pointer.inspect()).Labels.volume ?? volume;
  if (winner !== volume) await docker.getVolume(volume).remove();
  return winner;
}

/** Links that let Node in the volume start in this container. */
export async function libraryLinks(container: Docker.Container): Promise<ArchiveEntry[]> {
  const links = LAST_RESORTS.map(async (folder) => {
    const name = `${folder}/${LIBATOMIC}`;
    return (await fileIn(container, name).catch(ifMissing)) ? [] : [{ name, link: `${GUEST_FOLDER}/${LIBATOMIC}` }];
  });
  return (await Promise.all(links)).flat();
}

async function nodeFiles(docker: Docker, baseImage: string): Promise<ArchiveEntry[]> {
  const filesOf = (node: Buffer, library?: Buffer): ArchiveEntry[] => [
    { name: "node", content: node, mode: 0o755 },
    ...(library ? [{ name: LIBATOMIC, content: library }] : []),
  ];
  try {
    await pullIfMissing(docker, baseImage, () => {});
    return await withContainer(docker, baseImage, [], async (container) => {
      const found = DEBIAN_LIBRARIES.map((folder) => fileIn(container, `${folder}/${LIBATOMIC}`).catch(ifMissing));
      const library = (await Promise.all(found)).find(Boolean);
      return filesOf(await fileIn(container, NODE_IN_BASE_IMAGE), library);
    });
  } catch (cause) {
    // An engine that can pull nothing is still of use where the worker's own Node fits it.
    const fits = process.platform === "linux" && ENGINE_ARCHITECTURES[process.arch] === (await docker.version()).Arch;
    const isSelfContained = !(process.config.variables as { node_shared?: boolean }).node_shared;
    if (fits && isSelfContained) {
      const { sharedObjects } = process.report.getReport() as { sharedObjects: string[] };
      const library = sharedObjects.find((path) => path.endsWith(`/${LIBATOMIC}`));
      return filesOf(await readFile(process.execPath), library ? await readFile(library) : undefined);
    }
    const fix = `Set sandbox.baseImage to a Debian image with Node 26 at ${NODE_IN_BASE_IMAGE}`;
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
