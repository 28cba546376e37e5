import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { JobFailure } from "../domain/errors.ts";
import type { EventLog } from "../domain/events.ts";
import type { JobSettings } from "../domain/settings.ts";
import { ToolchainReport } from "../domain/toolchain.ts";
import type { Image, SandboxBackend } from "../sandbox/backend.ts";
import { WORKSPACE } from "../sandbox/layout.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { Project } from "./project.ts";
import { type NamedService, startServices } from "./services.ts";
import { explainedFailure, runSetup, type SetupRun } from "./setup.ts";
import { TOOLCHAINS } from "./toolchains/tools.ts";
import { describePins } from "./toolchains/wants.ts";

/** Written when the toolchains are provided, so that a snapshot brings its versions along. */
const VERSIONS = `${TOOLCHAINS}/versions.json`;

/** A package manager with authorities or a certificate of its own must meet the real host. */
const HAS_OWN_TLS = `{ npm config list; cat {.,${WORKSPACE}}/{.npmrc,.yarnrc,.yarnrc.yml,pnpm-workspace.yaml}; env | grep -i ^yarn_; } 2>/dev/null |
  grep -qiE '^(ca|cert|key)\\b|(ca|cert)_?file'`;

export interface OutfitOptions {
  backend: SandboxBackend;
  /** The worker's image for jobs that name none. */
  defaultImage?: string;
  settings: JobSettings;
  project: Project;
  log: EventLog;
}

/** What a job's sandboxes need beside its files: an image, toolchains and services. */
export class Outfit {
  readonly #options: OutfitOptions;
  readonly #signal: AbortSignal;
  #services?: Promise<NamedService[]>;
  #reported?: ToolchainReport[];

  constructor(options: OutfitOptions, signal: AbortSignal) {
    this.#options = options;
    this.#signal = signal;
  }

  async image(): Promise<Image> {
    const { backend, defaultImage, settings, project } = this.#options;
    const pin = backend.kind === "docker" ? project.devcontainer : undefined;
    return this.#pull(settings.sandbox.image ?? pin?.version ?? defaultImage).catch((cause) => {
      if (!pin || !(cause instanceof JobFailure)) throw cause;
      const fix = `It is named in ${pin.source}; "toolchains: { devcontainer: false }" uses the default image instead.`;
      throw new JobFailure(cause.outcome, `${cause.message} ${fix}`, { cause });
    });
  }

  /** Comes before the checkout, since it opens the network. Gives the failure if a pin cannot be met. */
  async provideToolchains(sandbox: Sandbox, { toolchains: { wants } }: Project): Promise<SetupRun | undefined> {
    const { provideToolchains } = await import("./toolchains/provide.ts");
    const { toolchains, failure } = await provideToolchains(sandbox, wants, this.#note);
    await sandbox.capture(`cat > ${VERSIONS}`, { input: JSON.stringify(toolchains) });
    return failure;
  }

  /** Spares the base's setup a TLS handshake with the registry for each package, which can take most of its time. */
  async poolConnections(sandbox: Sandbox): Promise<void> {
    if (!this.#options.project.setup?.reconnects) return;
    if ((await runSetup(sandbox, HAS_OWN_TLS)).exitCode === 1) sandbox.egress.poolConnections();
  }

  /** Gives a sandbox that has the base's toolchains those of another commit's project, and records what it has. */
  async moveToolchains(sandbox: Sandbox, project: Project, isBase: boolean): Promise<SetupRun | undefined> {
    const { project: base, backend, log } = this.#options;
    const { devcontainer, toolchains } = project;
    // The worker pulls with the operator's credentials, so the agent must not choose what.
    if (backend.kind === "docker" && devcontainer && devcontainer.version !== base.devcontainer?.version) {
      const fix = `Retry with sandbox: { image: "${devcontainer.version}" } to verify it there`;
      return explainedFailure("dev container", `The change moves the image in ${devcontainer.source}. ${fix}.`);
    }
    const isMoved = !isDeepStrictEqual(toolchains.wants, base.toolchains.wants);
    const failure = isMoved ? await this.provideToolchains(sandbox, project) : undefined;
    // The receipt names the versions that judged the change, not those of a later look at the base.
    if (failure || (isBase && (this.#reported || log.progress.change))) return failure;
    const versions = toolchains.wants.length > 0 ? JSON.parse(String(await sandbox.capture(`cat ${VERSIONS}`))) : [];
    const version = backend.kind === "docker" ? devcontainer?.version : null;
    const image = devcontainer ? [{ name: devcontainer.name, version, pin: describePins([devcontainer]) }] : [];
    const report = z.array(ToolchainReport).parse([...versions, ...toolchains.others, ...image]);
    if (!isDeepStrictEqual(report, this.#reported ?? []))
      void log.append({ type: "toolchains.resolved", data: { toolchains: report } });
    this.#reported = report;
    return undefined;
  }

  /** Images can start before setup, which may then migrate a database. Commands may need what setup installs. */
  async startServices(sandbox: Sandbox, kind: "image" | "run"): Promise<SetupRun | undefined> {
    this.#services ??= this.#resolveServices();
    return startServices(
      sandbox,
      (await this.#services).filter((service) => service[kind]),
    );
  }

  async #resolveServices(): Promise<NamedService[]> {
    const { backend, settings } = this.#options;
    const services = Object.entries(settings.services ?? {});
    const resolving = services.map(async ([name, service]) => {
      const [first] = services.find(([, { port }]) => port === service.port) ?? [];
      const refuse = (why: string): JobFailure => new JobFailure("setup_failed", `The service "${name}" ${why}.`);
      if (first !== name) throw refuse(`has the same port as "${first}". Give each its own`);
      if (service.image && service.run)
        throw refuse("has an image in one layer of the configuration and run in another. Keep one");
      if (service.image && backend.kind !== "docker") {
        throw refuse(
          'is an image, which needs Docker, and this worker uses bubblewrap. Start an engine, or give it "run"',
        );
      }
      return { ...service, name, image: service.image ? await this.#pull(service.image) : undefined };
    });
    return Promise.all(resolving);
  }

  #pull(name: string | undefined): Promise<Image> {
    return this.#options.backend.image(name, this.#note, this.#signal);
  }

  readonly #note = (text: string): void => void this.#options.log.append({ type: "job.note", data: { text } });
}
