import { randomUUID } from "node:crypto";
import { type Duplex, PassThrough } from "node:stream";
import Docker from "dockerode";
import pTimeout from "p-timeout";
import type { SandboxConfig } from "../../domain/sandbox.ts";
import { MB } from "../../domain/size-limits.ts";
import type { Box, BoxSpec, Image, Inventory, SandboxBackend } from "../backend.ts";
import { AGENT_ID, GROUP_ENTRY, GUEST_FOLDER, HOME, PASSWD_ENTRY, WORKSPACE } from "../layout.ts";
import { archiveOf, fileIn } from "./archive.ts";
import { engineOptions } from "./cli-config.ts";
import { ifMissing } from "./engine.ts";
import { guestVolume, libraryLinks } from "./guest-volume.ts";
import { resolveImage } from "./images.ts";
import { dockerInventory } from "./inventory.ts";
import { Sidecars } from "./sidecar.ts";

/** What a package manager needs to run as root. */
const ROOT_CAPABILITIES = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "SETGID", "SETUID"];
/** The folders beside /tmp that anyone may write in a usual image. */
const SEALED_FOLDERS = { "/var/tmp": "ro", "/run/lock": "ro" };

export class DockerBackend implements SandboxBackend {
  readonly kind = "docker";
  readonly #docker: Docker;
  readonly #config: SandboxConfig;
  readonly #engineCpus: number;
  #guestVolume?: Promise<string>;

  /** Rejects if no engine answers. */
  static async open(config: SandboxConfig): Promise<DockerBackend> {
    const docker = new Docker(engineOptions(process.env));
    const info = await pTimeout<{ NCPU: number }>(docker.info(), { milliseconds: 10_000 });
    return new DockerBackend(docker, config, info.NCPU);
  }

  private constructor(docker: Docker, config: SandboxConfig, engineCpus: number) {
    this.#docker = docker;
    this.#config = config;
    this.#engineCpus = engineCpus;
  }

  image(name: string | undefined, onProgress: (line: string) => void, signal: AbortSignal): Promise<Image> {
    return resolveImage(this.#docker, { name, baseImage: this.#config.baseImage }, onProgress, signal);
  }

  async start(spec: BoxSpec, command: (node: string, guest: string) => string[]): Promise<Box> {
    const name = `pullwright-${spec.owner.jobId}-${randomUUID().slice(0, 8)}`;
    const container = await this.#create(name, spec, command(`${GUEST_FOLDER}/node`, `${GUEST_FOLDER}/guest.cjs`));
    let stream: Duplex | undefined;
    const sidecars = new Sidecars(this.#docker, container);
    const destroy = async (): Promise<void> => {
      await sidecars.remove().finally(() => container.remove({ force: true, v: true }).catch(ifMissing));
      stream?.destroy();
      if (spec.mode === "read-only") await this.#docker.getVolume(name).remove().catch(ifMissing);
    };
    const [stdout, stderr] = [new PassThrough(), new PassThrough()];
    const attaching = new AbortController();
    try {
      if (!spec.snapshot) await addAgent(container, spec);
      // dockerode also sends these options as a body, which reaches stdin. The guest skips all before its marker.
      stream = (await container.attach({
        hijack: true,
        stream: true,
        stdin: true,
        stdout: true,
        stderr: true,
        abortSignal: attaching.signal,
      })) as Duplex;
      this.#docker.modem.demuxStream(stream, stdout, stderr);
      for (const event of ["end", "close"]) stream.once(event, () => stdout.destroy());
      await container.start();
    } catch (error) {
      // Podman refuses here a container that it cannot run, and the unfinished request would keep the process alive.
      if (!stream) attaching.abort();
      await destroy();
      // The guest's volume may have been pruned.
      this.#guestVolume = undefined;
      throw error;
    }
    return {
      stdin: stream,
      stdout,
      stderr,
      limitsBy: "cgroup",
      diskBytes: async () => ((await container.inspect({ size: true } as object)) as { SizeRw?: number }).SizeRw ?? 0,
      snapshot: async () => {
        await container.commit({ repo: "pullwright-snapshot", tag: name });
        return `pullwright-snapshot:${name}`;
      },
      startSidecar: (sidecar) => sidecars.start(sidecar),
      destroy,
    };
  }

  inventory(): Promise<Inventory> {
    return dockerInventory(this.#docker);
  }

  async hasSnapshot(snapshot: string): Promise<boolean> {
    return (await this.#docker.getImage(snapshot).inspect().catch(ifMissing)) !== undefined;
  }

  async removeSnapshot(snapshot: string): Promise<void> {
    await this.#docker.getImage(snapshot).remove().catch(ifMissing);
  }

  async #create(name: string, spec: BoxSpec, command: string[]): Promise<Docker.Container> {
    this.#guestVolume ??= guestVolume(this.#docker, this.#config.baseImage, spec.image.id);
    const guest = await this.#guestVolume.catch((error) => {
      this.#guestVolume = undefined;
      throw error;
    });
    const isRoot = spec.mode === "danger-full-access";
    const { memoryMb, cpus, processes } = spec.resources;
    const readOnly = (Source: string, Target: string): Docker.MountSettings => ({
      Type: "volume",
      Source,
      Target,
      ReadOnly: true,
    });
    return this.#docker.createContainer({
      name,
      Image: spec.snapshot ?? spec.image.id,
      Entrypoint: command,
      Cmd: [],
      User: isRoot ? "0:0" : `${AGENT_ID}:${AGENT_ID}`,
      WorkingDir: "/",
      Hostname: "localhost",
      Labels: { "pullwright.job": spec.owner.jobId, "pullwright.attempt": String(spec.owner.attempt) },
      Healthcheck: { Test: ["NONE"] },
      OpenStdin: true,
      // When the worker dies its connection closes, the guest reads the end of its input, and the container stops.
      StdinOnce: true,
      HostConfig: {
        NetworkMode: "none",
        Init: false,
        CapDrop: ["ALL"],
        CapAdd: isRoot ? ROOT_CAPABILITIES : [],
        SecurityOpt: ["no-new-privileges"],
        Runtime: this.#config.runtime,
        Memory: memoryMb * MB,
        MemorySwap: memoryMb * MB,
        ShmSize: (memoryMb * MB) / 4,
        NanoCpus: Math.round(Math.min(cpus, this.#engineCpus) * 1e9),
        PidsLimit: processes,
        // The stream would otherwise be copied to the engine's log.
        LogConfig: { Type: "none", Config: {} },
        Tmpfs: isRoot ? {} : SEALED_FOLDERS,
        // The workspace is in the container's layer, where a commit finds it. A new volume starts as a copy of it.
        Mounts: [readOnly(guest, GUEST_FOLDER), ...(spec.mode === "read-only" ? [readOnly(name, WORKSPACE)] : [])],
      },
    });
  }
}

/** Gives a bare image what Node needs, and our user with its two folders. Many tools fail for a user id that has no name. */
async function addAgent(container: Docker.Container, { mode }: BoxSpec): Promise<void> {
  const owner = mode === "danger-full-access" ? 0 : AGENT_ID;
  const extended = async (name: string, entry: string): Promise<{ name: string; content: string }> => ({
    name,
    content: `${await fileIn(container, name)}${entry}`,
  });
  const accounts = [await extended("/etc/passwd", PASSWD_ENTRY), await extended("/etc/group", GROUP_ENTRY)];
  const folders = [
    { name: WORKSPACE, owner },
    { name: HOME, owner },
  ];
  await container.putArchive(archiveOf([...accounts, ...folders, ...(await libraryLinks(container))]), { path: "/" });
}
