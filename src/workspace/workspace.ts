import { createHash } from "node:crypto";
import { posix } from "node:path";
import type { Base } from "../domain/change.ts";
import { JobFailure } from "../domain/errors.ts";
import type { SandboxMode } from "../domain/sandbox.ts";
import { asStrings } from "../domain/service.ts";
import type { BoxSpec, Image } from "../sandbox/backend.ts";
import { WORKSPACE } from "../sandbox/layout.ts";
import { Sandbox } from "../sandbox/sandbox.ts";
import { checkOut, cleanWorkspace, heldAfter } from "./checkout.ts";
import { Outfit, type OutfitOptions } from "./outfit.ts";
import { detectProject, manifestFingerprint, type Project } from "./project.ts";
import type { Registries } from "./registries.ts";
import { hostsToKeepOpen, reduceToDependencies, runSetup, type SetupRun, setupFailure } from "./setup.ts";
import type { Snapshot, SnapshotLease, Snapshots } from "./snapshots.ts";
import { fetchSources, type Source, type SourceAccess } from "./sources.ts";
import { Tree } from "./tree.ts";

const MAX_REFUSALS = 50;

export interface WorkspaceOptions extends OutfitOptions {
  snapshots: Snapshots;
  registries: Registries;
  owner: BoxSpec["owner"];
  base: Base;
  baseTree: Tree;
  remoteFor: SourceAccess["remoteFor"];
  signal: AbortSignal;
}

export interface Checkout {
  sandbox: Sandbox;
  /** Set if setup failed on this commit. On the base commit that ends the job instead. */
  failedSetup?: SetupRun;
}

interface Prepared extends SnapshotLease {
  image: Image;
  sources: Source[];
}

/** Gives one job fresh sandboxes that hold a commit with its setup done, and owns them to their end. */
export class Workspace {
  readonly #options: WorkspaceOptions;
  readonly #closing = new AbortController();
  readonly #signal: AbortSignal;
  readonly #outfit: Outfit;
  readonly #sandboxes: Promise<Sandbox>[] = [];
  readonly #ownSnapshots: Promise<{ id: string }>[] = [];
  readonly #refused = new Set<string>();
  #prepared?: Promise<Prepared>;

  constructor(options: WorkspaceOptions) {
    this.#options = options;
    this.#signal = AbortSignal.any([options.signal, this.#closing.signal]);
    this.#outfit = new Outfit(options, this.#signal);
  }

  /** Finds or makes the snapshot of the base's setup. */
  async prepare(): Promise<{ imageId: string; snapshotId: string }> {
    const { image, snapshot } = await this.#ready();
    return { imageId: image.id, snapshotId: snapshot.id };
  }

  /** The caller may destroy the sandbox as soon as it is done with it. */
  async open(commit: string): Promise<Checkout> {
    const { base, baseTree, settings } = this.#options;
    const outfit = this.#outfit;
    const { image, snapshot, sources } = await this.#ready();
    const tree = commit === base.commit ? baseTree : await Tree.of(baseTree.mirror, commit);
    const isBase = tree === baseTree;
    const reinstalls = !isBase && manifestFingerprint(tree) !== manifestFingerprint(baseTree);
    // A change may move a pin or the package manager. The checks stay those of the base.
    const project = reinstalls ? await this.#projectOf(tree) : this.#options.project;
    const wanted = isBase ? sources : await this.#fetchSources(tree);
    const starting = this.#start(image, this.#setupMode, snapshot, project);
    const outfitting = starting.then((started) => outfit.moveToolchains(started, project, isBase));
    const outfitted = outfitting.then(() => starting);
    let [sandbox] = await Promise.all([outfitted, checkOut(outfitted, wanted, base.branch, snapshot.held)]);
    let failedSetup = await outfitting;

    if (reinstalls) await cleanWorkspace(sandbox, []);
    const command = reinstalls ? project.setup?.install : project.setup?.refresh;
    failedSetup ??= await outfit.startServices(sandbox, "image");
    const run = command && !failedSetup ? await runSetup(sandbox, command) : undefined;
    if (run?.exitCode !== 0) failedSetup ??= run;

    if (settings.sandbox.mode === "read-only") {
      // Setup had to write, so the read-only sandbox is a second one that starts from its result.
      const writable = sandbox;
      const keeping = writable.snapshot().finally(() => writable.destroy());
      this.#ownSnapshots.push(keeping);
      sandbox = await this.#start(image, "read-only", { ...snapshot, ...(await keeping) }, project);
      failedSetup ??= await outfit.startServices(sandbox, "image");
    }
    failedSetup ??= await outfit.startServices(sandbox, "run");
    if (failedSetup && isBase) await this.#failSetup(failedSetup, true);
    return { sandbox, failedSetup };
  }

  /** The base commit as its setup finds it, for a person to see why that fails. */
  async openBeforeSetup(): Promise<Sandbox> {
    const { base, baseTree, project } = this.#options;
    const sandbox = await this.#start(await this.#outfit.image(), this.#setupMode);
    await this.#outfit.provideToolchains(sandbox, project);
    await checkOut(sandbox, await this.#fetchSources(baseTree), base.branch);
    return sandbox;
  }

  /** Resolves when nothing of this job is left running. */
  async close(): Promise<void> {
    this.#closing.abort(new Error("The workspace was closed"));
    const prepared = await this.#prepared?.catch(() => undefined);
    const ownSnapshots = await fulfilled(this.#ownSnapshots);
    try {
      await Promise.all((await fulfilled(this.#sandboxes)).map((sandbox) => sandbox.destroy()));
      await Promise.all(ownSnapshots.map(({ id }) => this.#options.backend.removeSnapshot(id)));
    } finally {
      await prepared?.release();
    }
  }

  get #setupMode(): SandboxMode {
    const { mode } = this.#options.settings.sandbox;
    return mode === "read-only" ? "workspace-write" : mode;
  }

  #ready(): Promise<Prepared> {
    this.#prepared ??= this.#prepare();
    return this.#prepared;
  }

  async #prepare(): Promise<Prepared> {
    const { snapshots, registries, settings, project, base, baseTree, log } = this.#options;
    const sources = await this.#fetchSources(baseTree);
    const image = await this.#outfit.image();
    const identity = [
      ...[baseTree.mirror.remote.url, base.branch, image.id, this.#setupMode, manifestFingerprint(baseTree)],
      ...[project.setup, settings.directory, settings.env, settings.operatorHosts],
      ...[project.toolchains.wants, registries.identity],
    ];
    let cached = true;
    const build = (): Promise<Omit<Snapshot, "createdAt">> => {
      cached = false;
      return this.#buildSnapshot(image, sources);
    };
    const key = createHash("sha256").update(JSON.stringify(identity)).digest("hex");
    const lease = await snapshots.acquire(key, build, this.#signal);
    if (cached)
      void log.append({ type: "setup.finished", data: { cached, ms: 0, hosts: lease.snapshot.hosts, output: "" } });
    return { ...lease, image, sources };
  }

  async #buildSnapshot(image: Image, sources: Source[]): Promise<Omit<Snapshot, "createdAt">> {
    const { project, base, log } = this.#options;
    const sandbox = await this.#start(image, this.#setupMode);
    const unmet = project.toolchains.wants.length > 0 && (await this.#outfit.provideToolchains(sandbox, project));
    const failure = unmet || (project.setup?.isCustom && (await this.#outfit.startServices(sandbox, "image")));
    if (failure) await this.#failSetup(failure, false);
    await checkOut(sandbox, sources, base.branch);
    await this.#outfit.poolConnections(sandbox);
    const run = project.setup && (await runSetup(sandbox, project.setup.install));
    if (run && run.exitCode !== 0) await this.#failSetup(run, false);
    const hosts = await hostsToKeepOpen(sandbox, project.setup);
    await log.append({
      type: "setup.finished",
      data: { cached: false, ms: run?.ms ?? 0, hosts, output: run?.output ?? "" },
    });
    await reduceToDependencies(sandbox, sources, project.setup);
    const kept = await sandbox.snapshot().finally(() => sandbox.destroy());
    return { ...kept, hosts, held: heldAfter(sources) };
  }

  async #failSetup(run: SetupRun, cached: boolean): Promise<never> {
    await this.#options.log.append({
      type: "setup.finished",
      data: { cached, ms: run.ms, hosts: [], output: run.output },
    });
    throw setupFailure(run, this.#options.log.progress.refusedHosts[0]);
  }

  async #projectOf(tree: Tree): Promise<Project> {
    const { settings, project } = this.#options;
    // The change may have removed the job's directory, which its checks will then show.
    return detectProject(tree, settings).catch((error) =>
      error instanceof JobFailure ? project : Promise.reject(error),
    );
  }

  #fetchSources(tree: Tree): Promise<Source[]> {
    const { baseTree, remoteFor, settings } = this.#options;
    return fetchSources(tree, baseTree, { remoteFor, operatorHosts: settings.operatorHosts });
  }

  /** With no snapshot it is the base's own setup, which may reach any public host. */
  #start(image: Image, mode: SandboxMode, snapshot?: Snapshot, project = this.#options.project): Promise<Sandbox> {
    const { backend, owner, settings, registries, base, log } = this.#options;
    const { operatorHosts, sandbox: resources } = settings;
    const starting = Sandbox.start(backend, {
      ...{ owner, image, mode, resources, snapshot: snapshot?.id, signal: this.#signal },
      cwd: posix.join(WORKSPACE, settings.directory),
      env: { ...project.env, ...registries.env, ...asStrings(settings.env), PULLWRIGHT_BASE_COMMIT: base.commit },
      egress: {
        policy: {
          anyPublicHost: !snapshot || mode === "danger-full-access",
          hosts: [...resources.allowHosts, ...operatorHosts],
          downloads: snapshot?.hosts,
          grants: registries.grants,
          mayPool: !snapshot && project.setup?.reconnects,
          operatorHosts,
        },
        onRefusal: (data) => {
          if (this.#refused.has(data.host) || this.#refused.size >= MAX_REFUSALS) return;
          this.#refused.add(data.host);
          void log.append({ type: "sandbox.refused", data });
        },
      },
    });
    this.#sandboxes.push(starting);
    return starting;
  }
}

async function fulfilled<Value>(promises: Promise<Value>[]): Promise<Value[]> {
  return (await Promise.allSettled(promises)).flatMap((result) =>
    result.status === "fulfilled" ? [result.value] : [],
  );
}
