import { z } from "zod";
import { Automation, AutomationName } from "../../domain/automation.ts";
import {
  AutomationFilter,
  AutomationPage,
  AutomationStatus,
  AutomationView,
  BudgetStatus,
  BulkApproval,
  BulkResult,
  BulkRetry,
  HistoryFilter,
  JobSummary,
  RepoChoice,
  RunRequest,
  SchedulePreview,
} from "../../domain/automation-views.ts";
import { InputError } from "../../domain/errors.ts";
import { text } from "../../domain/fields.ts";
import { locateRepo } from "../../domain/repo.ts";
import { previewOf } from "../../domain/rule-words.ts";
import { Schedule } from "../../domain/schedule.ts";
import { ForgeError } from "../../forge/forge.ts";
import { issueBrief } from "../../inbox/issue.ts";
import {
  approveAll,
  deleteAutomation,
  type Errand,
  pause,
  putAutomation,
  resume,
  retryAll,
  runNow,
} from "../../queue/automation-actions.ts";
import { statusOf, viewOf, viewsOf } from "../../queue/automation-status.ts";
import { RepoCatalog } from "../../queue/fan-out.ts";
import { historyOf } from "../../store/automation-history.ts";
import { getAutomation, listAutomations } from "../../store/automations.ts";
import { accountOf } from "../../store/spending.ts";
import { reachesAll } from "../access/reach.ts";
import type { Api, ApiServices } from "../context.ts";
import { PROBLEMS } from "../problems.ts";
import { pageOf } from "./schemas.ts";

const params = z.object({ name: AutomationName });
const ONE_VIEW = { params, response: { 200: AutomationView, ...PROBLEMS } };
const BULK = { params, response: { 200: BulkResult, ...PROBLEMS } };

const SWITCHES = {
  pause: { act: pause, summary: "Start no more jobs, for one repository or all" },
  resume: { act: resume, summary: "Lift the automation's pause, or if it has none, those of its repositories" },
};

export function automationRoutes(api: Api, services: ApiServices): void {
  readingRoutes(api, services);
  actingRoutes(api, services);
}

function readingRoutes(api: Api, { queue, forges, liveConfig }: ApiServices): void {
  const { db, config } = queue;
  const catalog = new RepoCatalog(forges, config.forges);

  api.get(
    "/v1/automations",
    {
      schema: {
        summary: "List automations by name",
        querystring: AutomationFilter,
        response: { 200: AutomationPage, ...PROBLEMS },
      },
    },
    async ({ query, principal }) => {
      const page = await listAutomations(db, query, ({ definition }) => reachesAll(principal, queue, definition.repos));
      const configProblem = principal.repos ? null : liveConfig.problem;
      return { ...page, items: await viewsOf(queue, page.items), configProblem };
    },
  );

  api.get(
    "/v1/automations/:name",
    { schema: { summary: "An automation and its next runs", ...ONE_VIEW } },
    async ({ params }) => viewOf(queue, await getAutomation(db, params.name)),
  );

  api.get(
    "/v1/automations/:name/status",
    {
      schema: {
        summary: "How it stands with each repository",
        params,
        querystring: RepoChoice,
        response: { 200: AutomationStatus, ...PROBLEMS },
      },
    },
    async ({ params, query }) =>
      statusOf({ queue, catalog, automation: await getAutomation(db, params.name) }, query.repo),
  );

  api.get(
    "/v1/automations/:name/history",
    {
      schema: {
        summary: "Its jobs, newest first, with those that started nothing",
        params,
        querystring: HistoryFilter,
        response: { 200: pageOf(JobSummary), ...PROBLEMS },
      },
    },
    async ({ params, query }) => {
      const { name } = await getAutomation(db, params.name);
      return historyOf(db, name, { ...query, repo: query.repo && locateRepo(query.repo, config.forges).key });
    },
  );

  api.get(
    "/v1/schedule-preview",
    {
      schema: {
        summary: "A schedule in words, and its next runs",
        querystring: Schedule,
        response: { 200: SchedulePreview, ...PROBLEMS },
      },
    },
    async ({ query }) => previewOf({ schedule: query }, new Date()),
  );

  api.get(
    "/v1/budget",
    {
      schema: {
        summary: "The overall budget, and what all jobs have spent",
        response: { 200: BudgetStatus, ...PROBLEMS },
      },
    },
    async () => {
      const { budget, spent } = await accountOf(db, { automation: null, budget: config.budget }, new Date());
      return { budget, spent };
    },
  );
}

function actingRoutes(api: Api, { queue, forges }: ApiServices): void {
  const { db, config } = queue;
  const withErrand = async <Result>(
    { params, caller }: { params: { name: string }; caller: string },
    act: (errand: Errand) => Promise<Result>,
  ): Promise<Result> => {
    // A catalog of its own, so that a repository made a moment ago is included.
    const catalog = new RepoCatalog(forges, config.forges);
    return act({ queue, catalog, automation: await getAutomation(db, params.name), by: caller }).catch((cause) => {
      throw cause instanceof ForgeError ? new InputError(`${cause.message}. Nothing was started.`, { cause }) : cause;
    });
  };

  api.put(
    "/v1/automations/:name",
    {
      schema: {
        summary: "Make or replace an automation. One from the config file gives 409",
        params,
        body: Automation,
        response: { 200: AutomationView, 201: AutomationView, ...PROBLEMS },
      },
    },
    async ({ params: { name }, body }, reply) => {
      const isNew = await putAutomation(queue, name, body);
      return reply.code(isNew ? 201 : 200).send(await viewOf(queue, await getAutomation(db, name)));
    },
  );

  api.delete(
    "/v1/automations/:name",
    { schema: { summary: "Remove an automation and keep its jobs. One from the config file gives 409", params } },
    async (request, reply) => reply.code(204).send(await withErrand(request, deleteAutomation)),
  );

  api.post(
    "/v1/automations/:name/run",
    {
      schema: {
        summary: "Run now, one job for each repository. A repeated Idempotency-Key gives the same jobs",
        params,
        headers: z.looseObject({ "idempotency-key": text(255).optional() }),
        body: RunRequest.optional(),
        response: { 202: BulkResult, ...PROBLEMS },
      },
    },
    async (request, reply) => {
      const run = { ...request.body, key: request.headers["idempotency-key"] };
      const items = await withErrand(request, (errand) =>
        runNow(errand, run, (repo, issue) => issueBrief(forges, repo, issue)),
      );
      return reply.code(202).send({ items, refused: [] });
    },
  );

  for (const [name, { act, summary }] of Object.entries(SWITCHES)) {
    api.post(
      `/v1/automations/:name/${name}`,
      { schema: { summary, body: RepoChoice.optional(), ...ONE_VIEW } },
      async (request) => {
        await withErrand(request, (errand) => act(errand, request.body?.repo));
        return viewOf(queue, await getAutomation(db, request.params.name));
      },
    );
  }

  api.post(
    "/v1/automations/:name/approve",
    { schema: { summary: "Approve its jobs that wait", body: BulkApproval.optional(), ...BULK } },
    (request) => withErrand(request, (errand) => approveAll(errand, request.body ?? {})),
  );

  api.post(
    "/v1/automations/:name/retry",
    {
      schema: {
        summary: "Retry each repository's latest job, if it failed or ran out of budget",
        body: BulkRetry.optional(),
        ...BULK,
      },
    },
    (request) => withErrand(request, (errand) => retryAll(errand, request.body ?? {})),
  );
}
