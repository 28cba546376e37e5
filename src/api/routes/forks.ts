import { ForkRequest } from "../../domain/fork.ts";
import { Receipt } from "../../domain/receipt.ts";
import { fork, replay } from "../../queue/fork.ts";
import { receiptOf } from "../../store/jobs.ts";
import type { Api, ApiServices } from "../context.ts";
import { PROBLEMS } from "../problems.ts";
import { JobParams } from "./schemas.ts";

const NEW_JOB = { params: JobParams, response: { 202: Receipt, ...PROBLEMS } };

export function forkRoutes(api: Api, { queue }: ApiServices): void {
  api.post(
    "/v1/jobs/:id/fork",
    { schema: { summary: "Go on from one step of a job, as a new job", body: ForkRequest.optional(), ...NEW_JOB } },
    async ({ params, body, caller }, reply) => {
      const job = await fork(queue, params.id, caller, body);
      return reply.code(202).header("location", `/v1/jobs/${job.id}`).send(receiptOf(job));
    },
  );

  api.post(
    "/v1/jobs/:id/replay",
    { schema: { summary: "Run a job's calls again with no model, as a new job whose log compares them", ...NEW_JOB } },
    async ({ params, caller }, reply) => {
      const job = await replay(queue, params.id, caller);
      return reply.code(202).header("location", `/v1/jobs/${job.id}`).send(receiptOf(job));
    },
  );
}
