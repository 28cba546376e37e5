// The least that accepting a job can cost: one insert and one enqueue.
import { randomUUID } from "node:crypto";
import { Queue } from "bullmq";
import Fastify from "fastify";
import { Redis } from "ioredis";
import pg from "pg";

const db = new pg.Pool({ connectionString: process.env.DATABASE_URL });
const queue = new Queue("bare", { connection: new Redis(process.env.REDIS_URL) });
await db.query("CREATE TABLE jobs (id text PRIMARY KEY, request json NOT NULL)");

const server = Fastify().post("/v1/jobs", async ({ body }, reply) => {
  const id = randomUUID();
  await db.query("INSERT INTO jobs VALUES ($1, $2)", [id, body]);
  await queue.add("job", { id }, { jobId: id });
  return reply.code(202).send({ id });
});
console.log(`listening at ${await server.listen({ host: "127.0.0.1", port: 0 })}`);
