import { z } from "zod";
import { text } from "./fields.ts";
import { strict } from "./parse.ts";
import { PluginRef } from "./plugged.ts";

export const SandboxKind = z.enum(["docker", "bubblewrap"]);
export type SandboxKind = z.infer<typeof SandboxKind>;

/** From least to most access. */
export const SandboxMode = z.enum(["read-only", "workspace-write", "danger-full-access"]);
export type SandboxMode = z.infer<typeof SandboxMode>;

export const ImageName = text(300).regex(/^[a-z0-9][\w./:@-]*$/i, "is not an image name");

/** The default image with Chromium added. Like that one, it is built and not pulled. */
export const BROWSER_IMAGE = "pullwright-browser";

const HostPattern = text(260)
  .toLowerCase()
  .regex(
    /^((\*\.)?[\w.-]+|\[[\da-f:.]+\])(:\d{1,5})?$/,
    "must be a host, such as example.com, *.example.com or db:5432",
  );

export const Resources = strict({
  memoryMb: z.int().min(128),
  cpus: z.number().min(0.1),
  processes: z.int().min(32),
  diskMb: z.int().min(16),
});
export type Resources = z.infer<typeof Resources>;

export const SandboxSettings = strict({
  mode: SandboxMode,
  allowHosts: z.array(HostPattern).max(200),
  image: ImageName.optional(),
  ...Resources.shape,
});
export type SandboxSettings = z.infer<typeof SandboxSettings>;

export const SANDBOX_DEFAULTS: SandboxSettings = {
  mode: "workspace-write",
  allowHosts: [],
  memoryMb: 4096,
  cpus: 4,
  processes: 2048,
  diskMb: 20_480,
};

/** The operator's choices for this machine. */
export const SandboxConfig = strict({
  kind: z.union([SandboxKind, PluginRef]).optional(),
  baseImage: ImageName.default("node:26-trixie-slim").describe(
    "The default image is built on this, and the guest's Node comes from it",
  ),
  runtime: text(100).optional().describe("A container runtime that the engine knows, such as runsc"),
  snapshotsMb: z.int().min(0).default(20_480).describe("Disk for setup snapshots; the least recently used go first"),
});
export type SandboxConfig = z.infer<typeof SandboxConfig>;

export const SandboxReport = z.object({
  kind: z.string().describe("docker, bubblewrap, or the name that a plugin's backend gives"),
  mode: SandboxMode,
  image: z.string(),
  imageId: z.string(),
  limitsBy: z.enum(["cgroup", "watchdog"]),
});
export type SandboxReport = z.infer<typeof SandboxReport>;

export const RefusedHost = z.object({ host: z.string(), fix: z.string() });
export type RefusedHost = z.infer<typeof RefusedHost>;
