import { InputError, messageOf } from "../domain/errors.ts";
import { isPluginRef } from "../domain/plugged.ts";
import { type SandboxConfig, SandboxKind } from "../domain/sandbox.ts";
import { oneLine } from "../domain/text.ts";
import type { SandboxBackend } from "./backend.ts";
import { PLUGGED_SANDBOXES } from "./plugged.ts";

const FIXES: Record<SandboxKind, string> = {
  docker: "Start Docker, or point DOCKER_HOST at an engine",
  bubblewrap: 'On Linux, install it ("apt-get install bubblewrap") and allow user namespaces',
};

/** Docker wherever an engine answers, else bubblewrap. Nothing ever runs without one of them. */
export async function chooseBackend(config: SandboxConfig, home: string): Promise<SandboxBackend> {
  if (config.kind && isPluginRef(config.kind)) return PLUGGED_SANDBOXES.need(config.kind)(config, home);
  const problems: string[] = [];
  for (const kind of config.kind ? [config.kind] : SandboxKind.options) {
    try {
      return kind === "docker"
        ? await (await import("./docker/backend.ts")).DockerBackend.open(config)
        : await (await import("./bubblewrap/backend.ts")).BubblewrapBackend.open(home);
    } catch (error) {
      problems.push(`  ${kind}: ${oneLine(messageOf(error), 200)}. ${FIXES[kind]}.`);
    }
  }
  throw new InputError(["No sandbox is available, and jobs never run without one.", ...problems].join("\n"));
}
