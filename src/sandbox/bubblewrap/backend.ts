import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync, realpathSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { PassThrough, type Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { JobFailure } from "../../domain/errors.ts";
import { SANDBOX_DEFAULTS, type SandboxMode } from "../../domain/sandbox.ts";
import { MB } from "../../domain/size-limits.ts";
import type { Box, BoxSpec, Image, Inventory, SandboxBackend } from "../backend.ts";
import { AGENT_ID, GROUP_ENTRY, GUEST_BUNDLE, GUEST_FOLDER, HOME, PASSWD_ENTRY, WORKSPACE } from "../layout.ts";
import { createCgroup } from "./cgroup.ts";
import { type HostImage, hostImage } from "./host-image.ts";
import { bubblewrapInventory } from "./inventory.ts";
import { keepLayers, mountLayers, removeTree, sizeOf } from "./layers.ts";
import { kill, watch } from "./watchdog.ts";

const ETC_FILES = {
  "/etc/passwd": `root:x:0:0::${HOME}:/bin/bash\n${PASSWD_ENTRY}`,
  "/etc/group": `root:x:0:\n${GROUP_ENTRY}`,
  "/etc/hosts": "127.0.0.1 localhost\n::1 localhost\n",
};
const NAMESPACES = ["--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"];
/** Joins the cgroups named before "--", so that no process of the box is ever outside them. */
const LAUNCHER = 'while [ "$1" != -- ]; do echo 0 > "$1" || exit; shift; done; shift; exec "$@"';

export interface HostFeatures {
  overlay: boolean;
  cgroup: boolean;
}

export class BubblewrapBackend implements SandboxBackend {
  readonly kind = "bubblewrap";
  readonly #home: string;
  readonly #features: HostFeatures;
  readonly #host: HostImage;

  /** Finds by trial what this host allows. Rejects if bubblewrap does not run at all. */
  static async open(home: string): Promise<BubblewrapBackend> {
    const host = hostImage(home);
    let failure: unknown;
    for (const overlay of [true, false]) {
      for (const cgroup of [true, false]) {
        const backend = new BubblewrapBackend(home, { overlay, cgroup }, host);
        try {
          await backend.#try();
          return backend;
        } catch (error) {
          failure = error;
        }
      }
    }
    throw failure;
  }

  constructor(home: string, features: HostFeatures, host: HostImage = hostImage(home)) {
    this.#home = home;
    this.#features = features;
    this.#host = host;
  }

  async image(name: string | undefined): Promise<Image> {
    if (!name) return this.#host;
    const reason = `The image ${name} needs Docker, and this worker uses bubblewrap. Start an engine, or remove sandbox.image.`;
    throw new JobFailure("setup_failed", reason);
  }

  async start(spec: BoxSpec, command: (node: string, guest: string) => string[]): Promise<Box> {
    const name = `pullwright-${spec.owner.jobId}-${spec.owner.attempt}-${randomUUID().slice(0, 8)}`;
    const folder = join(this.#home, "sandboxes", name);
    const cgroup = this.#features.cgroup ? await createCgroup(name, spec.resources) : undefined;
    const cleanUp = async (): Promise<void> => void (await Promise.all([cgroup?.remove(), removeTree(folder)]));
    const mounts = await this.#mounts(folder, spec).catch(async (error) => {
      await cleanUp();
      throw error;
    });
    const args = [
      ...[...(cgroup?.joinFiles ?? []), "--", ...(cgroup ? [] : ["nice"]), "bwrap", ...NAMESPACES, ...mounts],
      ...[
        "--as-pid-1",
        "--die-with-parent",
        "--new-session",
        "--hostname",
        "localhost",
        "--info-fd",
        "3",
        "--chdir",
        "/",
      ],
      ...identity(spec.mode),
      ...command(realpathSync(process.execPath), `${GUEST_FOLDER}/guest.cjs`),
    ];
    // Detached, so that Ctrl-C reaches only the worker, which then ends the job in good order.
    const child = spawn("sh", ["-c", LAUNCHER, "sh", ...args], {
      env: { PATH: process.env.PATH },
      stdio: ["pipe", "pipe", "pipe", "pipe"],
      detached: true,
    });
    const exited = new Promise((resolve) => child.once("exit", resolve).once("error", resolve));
    const stderr = child.stderr.pipe(new PassThrough());
    const firstPid: number | undefined = JSON.parse((await text(child.stdio[3] as Readable)) || "{}")["child-pid"];
    if (firstPid && !cgroup) void exited.then(watch(firstPid, spec.resources));
    const stop = async (): Promise<void> => {
      // The kernel ends every other process of a namespace before it reports the end of the first.
      if (firstPid && child.exitCode === null && child.signalCode === null) kill(firstPid);
      await exited;
    };
    return {
      stdin: child.stdin,
      stdout: child.stdout,
      stderr,
      limitsBy: cgroup ? "cgroup" : "watchdog",
      diskBytes: () => sizeOf(folder),
      snapshot: async () => {
        await stop();
        await keepLayers(folder, this.#snapshotFolder(name));
        return name;
      },
      destroy: () => stop().then(cleanUp),
    };
  }

  inventory(): Promise<Inventory> {
    return bubblewrapInventory(this.#home);
  }

  async hasSnapshot(snapshot: string): Promise<boolean> {
    return existsSync(this.#snapshotFolder(snapshot));
  }

  removeSnapshot(snapshot: string): Promise<void> {
    return removeTree(this.#snapshotFolder(snapshot));
  }

  #snapshotFolder(snapshot: string): string {
    return join(this.#home, "layers", snapshot);
  }

  async #mounts(folder: string, { snapshot, mode, resources }: BoxSpec): Promise<string[]> {
    const layers = await mountLayers(folder, snapshot && this.#snapshotFolder(snapshot), this.#features.overlay);
    const files = Object.entries({ ...ETC_FILES, ...this.#host.standIns }).map(async ([path, content], index) => {
      const file = join(folder, `file-${index}`);
      await writeFile(file, content);
      return ["--ro-bind", file, path];
    });
    return [
      ...["--dir", dirname(HOME), "--dir", GUEST_FOLDER, ...layers],
      ...this.#host.mounts,
      ...(await Promise.all(files)).flat(),
      ...["--ro-bind", GUEST_BUNDLE, `${GUEST_FOLDER}/guest.cjs`, "--proc", "/proc", "--dev", "/dev"],
      ...["--perms", "1777", "--size", String((resources.memoryMb * MB) / 4), "--tmpfs", "/dev/shm"],
      ...["/", "/dev", ...(mode === "read-only" ? [WORKSPACE] : [])].flatMap((path) => ["--remount-ro", path]),
    ];
  }

  /** Runs an empty box on top of an empty snapshot. */
  async #try(): Promise<void> {
    const snapshot = `trial-${randomUUID()}`;
    const draft = this.#snapshotFolder(`${snapshot}.new`);
    const spec = { owner: { jobId: "trial", attempt: 0 }, image: this.#host, resources: SANDBOX_DEFAULTS, snapshot };
    try {
      await mountLayers(draft, undefined, false);
      await keepLayers(draft, this.#snapshotFolder(snapshot));
      const box = await this.start({ ...spec, mode: "workspace-write" }, () => ["/bin/echo", "ready"]);
      const [said, complaint] = await Promise.all([text(box.stdout), text(box.stderr)]).finally(box.destroy);
      if (said !== "ready\n") throw new Error(complaint.trim());
    } finally {
      await Promise.all([removeTree(draft), this.removeSnapshot(snapshot)]);
    }
  }
}

/** Ends bwrap's options with those that decide who the box's processes are. */
function identity(mode: SandboxMode): string[] {
  const isRootInside = mode === "danger-full-access";
  if (process.getuid?.() !== 0) {
    const id = String(isRootInside ? 0 : AGENT_ID);
    return ["--unshare-user", "--uid", id, "--gid", id, "--cap-drop", "ALL", "--"];
  }
  // A user namespace would leave the box the host's root, owner of every mounted file. So really become another user.
  return [
    ...["--cap-drop", "ALL", "--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID", "--cap-add", "CAP_SETPCAP", "--"],
    ...["setpriv", `--reuid=${AGENT_ID}`, `--regid=${AGENT_ID}`, "--clear-groups", "--pdeathsig=keep"],
    ...["--inh-caps=-all", "--bounding-set=-all", ...(isRootInside ? ["unshare", "--map-root-user"] : [])],
  ];
}
