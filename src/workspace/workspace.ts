import { createHash } from "node:crypto";
import { posix } from "node:path";
import type { Base } from "../domain/change.ts";
import type { EventLog } from "../domain/events.ts";
import type { SandboxMode } from "../domain/sandbox.ts";
import type { JobSettings } from "../domain/settings.ts";
import type { BoxSpec, Image, SandboxBackend } from "../sandbox/backend.ts";
import { WORKSPACE } from "../sandbox/layout.ts";
import { Sandbox } from "../sandbox/sandbox.ts";
import { checkOut, cleanWorkspace, heldAfter } from "./checkout.ts";
import { manifestFingerprint, type Project } from "./project.ts";
import { hostsToKeepOpen, reduceToDependencies, runSetup, type SetupRun, setupFailure } from "./setup.ts";
import type { Snapshot, SnapshotLease, Snapshots } from "./snapshots.ts";
import { fetchSources, type Source, type SourceAccess } from "./sources.ts";
import { Tree } from "./tree.ts";

const MAX_REFUSALS = 50;

export interface WorkspaceOptions {
  backend: SandboxBackend;
  snapshots: Snapshots;
  /** The worker's image for jobs that name none. */
  defaultImage?: string;
  owner: BoxSpec["owner"];
  settings: JobSettings;
  project: Project;
  base: Base;
  baseTree: Tree;
  remoteFor: SourceAccess["remoteFor"];
  log: EventLog;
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
  readonly #sandboxes: Promise<Sandbox>[] = [];
  readonly #ownSnapshots: Promise<{ id: string }>[] = [];
  readonly #refused = new Set<string>();
  #prepared?: Promise<Prepared>;

  constructor(options: WorkspaceOptions) {
    this.#options = options;
    this.#signal = AbortSignal.any([options.signal, this.#closing.signal]);
  }

  /** Finds or makes the snapshot of the base's setup. */
  async prepare(): Promise<{ imageId: string; snapshotId: string }> {
    const { image, snapshot } = await this.#ready();
    return { imageId: image.id, snapshotId: snapshot.id };
  }

  /** The caller may destroy the sandbox as soon as it is done with it. */
  async open(commit: string): Promise<Checkout> {
    const { base, baseTree, project, settings } = this.#options;
    const { image, snapshot, sources } = await this.#ready();
    const tree = commit === base.commit ? baseTree : await Tree.of(baseTree.mirror, commit);
    const [sandbox, wanted] = await Promise.all([
      this.#start(image, this.#setupMode, snapshot),
      tree === baseTree ? sources : this.#fetchSources(tree),
    ]);
    await checkOut(sandbox, wanted, base.branch, snapshot.held);

    const reinstalls = tree !== baseTree && manifestFingerprint(tree) !== manifestFingerprint(baseTree);
    if (reinstalls) await cleanWorkspace(sandbox, []);
    const command = reinstalls ? project.setup?.install : project.setup?.refresh;
    const run = command ? await runSetup(sandbox, command) : undefined;
    const failedSetup = run?.exitCode === 0 ? undefined : run;
    if (failedSetup && tree === baseTree) await this.#failSetup(failedSetup, true);
    if (settings.sandbox.mode !== "read-only") return { sandbox, failedSetup };

    // Setup had to write, so the read-only sandbox is a second one that starts from its result.
    const keeping = sandbox.snapshot().finally(() => sandbox.destroy());
    this.#ownSnapshots.push(keeping);
    return { sandbox: await this.#start(image, "read-only", { ...snapshot, ...(await keeping) }), failedSetup };
  }

  /** The base commit as its setup finds it, for a person to see why that fails. */
  async openBeforeSetup(): Promise<Sandbox> {
    const { backend, defaultImage, settings, base, baseTree } = this.#options;
    const image = await backend.image(settings.sandbox.image ?? defaultImage, () => {}, this.#signal);
    const sandbox = await this.#start(image, this.#setupMode);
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
    const { backend, snapshots, defaultImage, settings, project, base, baseTree, log } = this.#options;
    const note = (text: string): void => void log.append({ type: "job.note", data: { text } });
    const sources = await this.#fetchSources(baseTree);
    const image = await backend.image(settings.sandbox.image ?? defaultImage, note, this.#signal);
    const identity = [
      ...[baseTree.mirror.remote.url, base.branch, image.id, this.#setupMode, manifestFingerprint(baseTree)],
      ...[project.setup, settings.directory, settings.env, settings.operatorHosts],
    ];
    let cached = true;
    const lease = await snapshots.acquire(createHash("sha256").update(JSON.stringify(identity)).digest("hex"), () => {
      cached = false;
      return this.#buildSnapshot(image, sources);
    });
    if (cached)
      void log.append({ type: "setup.finished", data: { cached, ms: 0, hosts: lease.snapshot.hosts, output: "" } });
    return { ...lease, image, sources };
  }

  async #buildSnapshot(image: Image, sources: Source[]): Promise<Omit<Snapshot, "createdAt">> {
    const { project, base, log } = this.#options;
    const sandbox = await this.#start(image, this.#setupMode);
    await checkOut(sandbox, sources, base.branch);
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
    throw setupFailure(run);
  }

  #fetchSources(tree: Tree): Promise<Source[]> {
    const { baseTree, remoteFor, settings } = this.#options;
    return fetchSources(tree, baseTree, { remoteFor, operatorHosts: settings.operatorHosts });
  }

  /** With no snapshot it is the base's own setup, which may reach any public host. */
  #start(image: Image, mode: SandboxMode, snapshot?: Snapshot): Promise<Sandbox> {
    const { backend, owner, settings, project, log } = this.#options;
    const { operatorHosts, sandbox: resources } = settings;
    const env = Object.fromEntries(Object.entries(settings.env).map(([name, value]) => [name, String(value)]));
    const starting = Sandbox.start(backend, {
      ...{ owner, image, mode, resources, snapshot: snapshot?.id, signal: this.#signal },
      cwd: posix.join(WORKSPACE, settings.directory),
      env: { ...project.env, ...env },
      egress: {
        policy: {
          anyPublicHost: !snapshot || mode === "danger-full-access",
          hosts: [...(snapshot?.hosts ?? []), ...resources.allowHosts, ...operatorHosts],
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
