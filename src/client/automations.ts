import type { Automation } from "../domain/automation.ts";
import type {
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
  RepoStatus,
  RunRequest,
  SchedulePreview,
} from "../domain/automation-views.ts";
import type { Page } from "../domain/receipt.ts";
import type { Schedule } from "../domain/schedule.ts";
import { type Client, keyHeader } from "./client.ts";

export type {
  Automation,
  AutomationPage,
  AutomationStatus,
  AutomationView,
  BudgetStatus,
  BulkResult,
  JobSummary,
  RepoStatus,
  Schedule,
  SchedulePreview,
};

/** The routes for automations, schedules and budgets. */
export class AutomationsClient {
  readonly #client: Client;

  constructor(client: Client) {
    this.#client = client;
  }

  list(query: Partial<AutomationFilter> = {}): Promise<AutomationPage> {
    return this.#client.json("GET", "/v1/automations", { query });
  }

  get(name: string): Promise<AutomationView> {
    return this.#client.json("GET", pathOf(name));
  }

  put(name: string, automation: Automation): Promise<AutomationView> {
    return this.#client.json("PUT", pathOf(name), { body: automation });
  }

  async delete(name: string): Promise<void> {
    await this.#client.request("DELETE", pathOf(name));
  }

  status(name: string, query: RepoChoice = {}): Promise<AutomationStatus> {
    return this.#client.json("GET", `${pathOf(name)}/status`, { query });
  }

  history(name: string, query: Partial<HistoryFilter> = {}): Promise<Page<JobSummary>> {
    return this.#client.json("GET", `${pathOf(name)}/history`, { query });
  }

  /** Runs with one `key` make one job for each repository. */
  run(name: string, body: RunRequest = {}, key?: string): Promise<BulkResult> {
    return this.#client.json("POST", `${pathOf(name)}/run`, { body, headers: keyHeader(key) });
  }

  pause(name: string, body: RepoChoice = {}): Promise<AutomationView> {
    return this.#client.json("POST", `${pathOf(name)}/pause`, { body });
  }

  resume(name: string, body: RepoChoice = {}): Promise<AutomationView> {
    return this.#client.json("POST", `${pathOf(name)}/resume`, { body });
  }

  approve(name: string, body: BulkApproval = {}): Promise<BulkResult> {
    return this.#client.json("POST", `${pathOf(name)}/approve`, { body });
  }

  retry(name: string, body: BulkRetry = {}): Promise<BulkResult> {
    return this.#client.json("POST", `${pathOf(name)}/retry`, { body });
  }

  preview(schedule: Schedule): Promise<SchedulePreview> {
    return this.#client.json("GET", "/v1/schedule-preview", { query: schedule });
  }

  budget(): Promise<BudgetStatus> {
    return this.#client.json("GET", "/v1/budget");
  }
}

function pathOf(name: string): string {
  return `/v1/automations/${encodeURIComponent(name)}`;
}
