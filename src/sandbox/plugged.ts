import { Plugged } from "../domain/plugged.ts";
import type { SandboxConfig } from "../domain/sandbox.ts";
import type { SandboxBackend } from "./backend.ts";

export type BackendFactory = (config: SandboxConfig, home: string) => Promise<SandboxBackend>;

export const PLUGGED_SANDBOXES = new Plugged<BackendFactory>("sandbox");
