import type { Readable, Writable } from "node:stream";
import type { Resources, SandboxMode, SandboxReport } from "../domain/sandbox.ts";

/** What a sandbox's system folders hold. */
export interface Image {
  name: string;
  /** Changes whenever the toolchains may have. */
  id: string;
  /** The variables that its toolchains need, PATH among them. */
  env: Record<string, string>;
}

export interface BoxSpec {
  /** Who the box is for, so that a dead worker's boxes can be told from a live one's. Attempt 0 holds no lease. */
  owner: { jobId: string; attempt: number };
  image: Image;
  /** The snapshot to start from, instead of an empty workspace and home. */
  snapshot?: string;
  mode: SandboxMode;
  resources: Resources;
}

export interface SidecarSpec {
  name: string;
  image: Image;
  env: Record<string, string>;
}

/** An image that runs beside a box and shares nothing with it but its loopback. */
export interface Sidecar {
  /** Whether a shell command succeeds in it. */
  succeeds(command: string): Promise<boolean>;
  isRunning(): Promise<boolean>;
  /** The end of what it has printed. */
  output(): Promise<string>;
}

/** One isolated process tree, with no network device, and the streams of its first process. */
export interface Box {
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
  limitsBy: SandboxReport["limitsBy"];
  /** What it has written, beyond its image and snapshot. */
  diskBytes(): Promise<number>;
  /** Keeps its workspace and home for other boxes to start from. The box is then good only for `destroy`. */
  snapshot(): Promise<string>;
  /** Only a backend that runs images has it. `destroy` ends the sidecars too. */
  startSidecar?(spec: SidecarSpec): Promise<Sidecar>;
  /** Resolves after every process has exited. */
  destroy(): Promise<void>;
}

/** What lies on this machine or engine, whichever worker made it. */
export interface Inventory {
  /** One that `isAbandoned` is in nobody's use, whatever became of its job. */
  boxes: { owner: BoxSpec["owner"]; isAbandoned: boolean; remove(): Promise<void> }[];
  snapshots: { id: string; createdAt: number }[];
}

/** A backend does one thing: it runs the guest in isolation. */
export interface SandboxBackend {
  kind: SandboxReport["kind"];
  /** Builds or pulls the image if it must, and reports that through `onProgress`. */
  image(name: string | undefined, onProgress: (line: string) => void, signal: AbortSignal): Promise<Image>;
  /** `command` makes the box's first process from the paths at which Node and the guest lie in it. */
  start(spec: BoxSpec, command: (node: string, guest: string) => string[]): Promise<Box>;
  inventory(): Promise<Inventory>;
  hasSnapshot(snapshot: string): Promise<boolean>;
  removeSnapshot(snapshot: string): Promise<void>;
}
