import { PassThrough } from "node:stream";
import { finished } from "node:stream/promises";
import type Docker from "dockerode";
import pTimeout from "p-timeout";
import type { Sidecar, SidecarSpec } from "../backend.ts";
import { ifMissing } from "./engine.ts";

const OUTPUT_CHARS = 4000;
const COMMAND_TIMEOUT_MS = 30_000;
/** The official database images start as root, take over their data folder and then become another user. */
const CAPABILITIES = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "KILL", "SETGID", "SETUID", "NET_BIND_SERVICE"];

/** The service containers of one box. Each has the box's labels, its limits and its network namespace. */
export class Sidecars {
  readonly #docker: Docker;
  readonly #box: Docker.Container;
  readonly #created: Promise<Docker.Container>[] = [];
  #isRemoved = false;

  constructor(docker: Docker, box: Docker.Container) {
    this.#docker = docker;
    this.#box = box;
  }

  async start(spec: SidecarSpec): Promise<Sidecar> {
    if (this.#isRemoved) throw new Error("The sandbox was destroyed");
    const creating = this.#create(spec);
    this.#created.push(creating);
    const container = await creating;
    let output = "";
    const sink = new PassThrough().on("data", (chunk) => {
      output = (output + chunk).slice(-OUTPUT_CHARS);
    });
    const stream = await container.attach({ stream: true, stdout: true, stderr: true });
    this.#docker.modem.demuxStream(
      stream.on("error", () => {}),
      sink,
      sink,
    );
    await container.start();
    return {
      succeeds: (command) => pTimeout(run(container, command), { milliseconds: COMMAND_TIMEOUT_MS }).catch(() => false),
      isRunning: async () => (await container.inspect()).State.Running,
      output: async () => output,
    };
  }

  async remove(): Promise<void> {
    this.#isRemoved = true;
    const removals = this.#created.map(async (creating) => {
      const container = await creating.catch(() => undefined);
      await container?.remove({ force: true, v: true }).catch(ifMissing);
    });
    await Promise.all(removals);
  }

  async #create({ name, image, env }: SidecarSpec): Promise<Docker.Container> {
    const { Name, Config, HostConfig } = await this.#box.inspect();
    const { Memory, MemorySwap, ShmSize, NanoCpus, PidsLimit, Runtime, SecurityOpt, LogConfig } = HostConfig;
    const labels = Object.entries(Config.Labels).filter(([label]) => label.startsWith("pullwright."));
    return this.#docker.createContainer({
      name: `${Name.slice(1)}-${name}`,
      Image: image.id,
      Env: Object.entries(env).map((pair) => pair.join("=")),
      Labels: { ...Object.fromEntries(labels), "pullwright.service": name },
      Healthcheck: { Test: ["NONE"] },
      HostConfig: {
        ...{ Memory, MemorySwap, ShmSize, NanoCpus, PidsLimit, Runtime, SecurityOpt, LogConfig },
        ...{ NetworkMode: `container:${this.#box.id}`, CapDrop: ["ALL"], CapAdd: CAPABILITIES },
      },
    });
  }
}

async function run(container: Docker.Container, command: string): Promise<boolean> {
  const exec = await container.exec({ Cmd: ["sh", "-c", command], AttachStdout: true, AttachStderr: true });
  await finished((await exec.start({})).resume(), { writable: false });
  return (await exec.inspect()).ExitCode === 0;
}
