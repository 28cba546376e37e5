import { NotFoundError } from "../../domain/errors.ts";
import { CheckTests } from "../../domain/gate.ts";
import { Receipt } from "../../domain/receipt.ts";
import { verify } from "../../queue/verify.ts";
import { loadTestResults } from "../../store/gate.ts";
import { getJob, receiptOf } from "../../store/jobs.ts";
import type { Api, ApiServices } from "../context.ts";
import { PROBLEMS } from "../problems.ts";
import { JobParams, pageOf } from "./schemas.ts";

export function gateRoutes(api: Api, { queue }: ApiServices): void {
  api.get(
    "/v1/jobs/:id/tests",
    {
      schema: {
        summary: "Every test behind a job's verdict, by check",
        params: JobParams,
        response: { 200: pageOf(CheckTests), ...PROBLEMS },
      },
    },
    async ({ params }) => {
      const { progress, isTrajectoryRemoved } = await getJob(queue.db, params.id);
      if (isTrajectoryRemoved)
        throw new NotFoundError(`The tests of job ${params.id} are past their retention and gone.`);
      const { gate } = progress;
      return { items: gate ? await loadTestResults(queue.db, params.id, gate.commit) : [], nextCursor: null };
    },
  );

  api.post(
    "/v1/jobs/:id/verify",
    {
      schema: {
        summary:
          "Run a job's gate again, with no model, as a new job whose `verification` says whether the verdict holds",
        params: JobParams,
        response: { 202: Receipt, ...PROBLEMS },
      },
    },
    async ({ params, caller }, reply) => {
      const job = await verify(queue, params.id, caller);
      return reply.code(202).header("location", `/v1/jobs/${job.id}`).send(receiptOf(job));
    },
  );
}
