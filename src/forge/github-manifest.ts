import { ForgeConfig } from "../domain/forge.ts";
import { Redactor } from "../domain/redactor.ts";
import { GitHubAccess } from "./github-access.ts";

/** No `workflows`: a workflow on a pushed branch runs with the repository's secrets, so that is the operator's to grant. */
const PERMISSIONS = {
  metadata: "read",
  contents: "write",
  pull_requests: "write",
  issues: "write",
  statuses: "write",
  actions: "read",
  checks: "read",
};
const EVENTS = [
  "issues",
  "issue_comment",
  "pull_request",
  "pull_request_review",
  "pull_request_review_comment",
  "push",
  "workflow_run",
  "check_run",
  "status",
];

export interface CreatedApp {
  id: number;
  /** Its page on GitHub. */
  url: string;
  privateKey: string;
  webhookSecret: string | null;
}

/** With no `webhookUrl` the App hears of nothing, and its pull requests are polled. */
export function manifestOf({
  name,
  homeUrl,
  redirectUrl,
  webhookUrl,
}: {
  name: string;
  homeUrl: string;
  redirectUrl: string;
  webhookUrl?: string;
}): object {
  return {
    name,
    url: homeUrl,
    description: "Opens pull requests for work that it has verified.",
    public: false,
    redirect_url: redirectUrl,
    default_permissions: PERMISSIONS,
    ...(webhookUrl && { hook_attributes: { url: webhookUrl }, default_events: EVENTS }),
  };
}

/** GitHub gives an App's secrets once, for the code with which it sent the browser back. */
export async function redeemCode(githubUrl: string, code: string): Promise<CreatedApp> {
  const access = new GitHubAccess(ForgeConfig.parse({ url: githubUrl }), undefined, new Redactor());
  const { data } = await access.asSelf(({ apps }) => apps.createFromManifest({ code }));
  return { id: Number(data.id), url: data.html_url, privateKey: data.pem, webhookSecret: data.webhook_secret };
}
