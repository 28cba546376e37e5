import { EventEmitter } from "node:events";
import { existsSync, fsyncSync } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { setFlagsFromString } from "node:v8";
import { PGlite, types } from "@electric-sql/pglite";
import { Mutex } from "async-mutex";
import { type Connection, type Database, QUEUE_SCHEMA, type Queryable } from "./database.ts";

interface NodeFileLayer {
  NODEFS: { stream_ops: { fsync?: (stream: { nfd?: number }) => number } };
}

/** Opens PGlite in `folder`. The caller must be the only process that does. */
export async function openEmbedded(folder: string): Promise<Database> {
  // V8's optimising compiler takes up to 600 MB for PGlite's code, and makes small queries no faster.
  setFlagsFromString("--no-wasm-tier-up --no-wasm-dynamic-tiering");
  if (!existsSync(folder)) await create(folder);
  const pglite = await PGlite.create(folder, {
    // "-F" turns fsync off, and the default sync method is a call that PGlite ignores.
    startParams: [...PGlite.defaultStartParams.filter((param) => param !== "-F"), "-c", "wal_sync_method=fsync"],
    // As pg does.
    parsers: { [types.INT8]: String },
    serializers: { [types.JSON]: asJson, [types.JSONB]: asJson },
  });
  // Its Node file layer has no fsync operation, so without this one no commit would reach the disk.
  (pglite.Module as unknown as NodeFileLayer).NODEFS.stream_ops.fsync = ({ nfd }) => {
    if (nfd !== undefined) fsyncSync(nfd);
    return 0;
  };
  await pglite.exec(`SET search_path TO ${QUEUE_SCHEMA}, public`);
  return new EmbeddedPool(pglite);
}

/** Made beside its place and moved in, so that an interrupted first start leaves no half-made database. */
async function create(folder: string): Promise<void> {
  const draft = `${folder}.new`;
  await rm(draft, { recursive: true, force: true });
  await (await PGlite.create(draft)).close();
  await rename(draft, folder);
}

function asJson(value: unknown): string {
  return typeof value === "string" ? value : JSON.stringify(value);
}

/** PGlite is one session, so connections take turns, and a transaction keeps its turn until it ends. */
class EmbeddedPool extends EventEmitter implements Database {
  readonly #pglite: PGlite;
  readonly #turn = new Mutex();

  constructor(pglite: PGlite) {
    super();
    this.#pglite = pglite;
  }

  query: Queryable["query"] = (sql, values) => this.#turn.runExclusive(() => this.#run(sql, values));

  async connect(): Promise<Connection> {
    let endTurn: (() => void) | undefined;
    const connection: Connection = Object.assign(new EventEmitter(), {
      query: async <Row>(sql: string, values?: readonly unknown[]) => {
        if (sql === "BEGIN") endTurn = await this.#turn.acquire();
        try {
          return await (endTurn ? this.#run<Row>(sql, values) : this.query<Row>(sql, values));
        } finally {
          if (sql === "COMMIT" || sql === "ROLLBACK") {
            endTurn?.();
            endTurn = undefined;
          }
        }
      },
      release: this.#pglite.onNotification((channel, payload) => connection.emit("notification", { channel, payload })),
    });
    return connection;
  }

  end(): Promise<void> {
    return this.#turn.runExclusive(() => this.#pglite.close());
  }

  async #run<Row>(sql: string, values?: readonly unknown[]): Promise<{ rows: Row[]; rowCount: number }> {
    const result = values?.length ? await this.#pglite.query(sql, [...values]) : (await this.#pglite.exec(sql)).at(-1);
    const rows = (result?.rows ?? []) as Row[];
    return { rows, rowCount: result?.affectedRows || rows.length };
  }
}
