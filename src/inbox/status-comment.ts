import type { Outcome } from "../domain/outcome.ts";
import { splitSummary } from "../forge/commit-message.ts";
import { absentOn } from "../forge/forge.ts";
import { code, quoted } from "../forge/markdown.ts";
import { mark } from "../forge/pull-request-text.ts";
import { getJob, type Job } from "../store/jobs.ts";
import type { OutdatedThread } from "../store/threads.ts";
import type { Site } from "./services.ts";

const MARK = mark("status");
/** Their reasons name hosts, paths and accounts, and a thread may be public. */
const FOR_THE_OPERATOR: (Outcome | null)[] = [
  "setup_failed",
  "repo_error",
  "model_error",
  "publish_failed",
  "infra_error",
  "budget_spent",
];

/** Brings a thread's one comment up to date, and gives its id. */
export async function writeStatus({ queue, forge, path }: Site, thread: OutdatedThread): Promise<string> {
  const job = await getJob(queue.db, thread.jobId);
  const body = queue.redactor.text(statusText(job, thread.note, queue.config.publicUrl));
  const edited = (id: string): Promise<string | undefined> =>
    forge.editComment(path, thread, id, body).then(() => id, absentOn(404));
  if (thread.commentId && (await edited(thread.commentId))) return thread.commentId;

  // The answer to an earlier try may have been lost. Anyone can copy the mark, so the author counts too.
  const login = await forge.ownLogin();
  const comments = await forge.listComments(path, thread);
  const ours = comments.find(
    ({ author, body }) => body.startsWith(MARK) && (login ? author.login === login : author.isBot),
  );
  return (ours && (await edited(ours.id))) ?? forge.addComment(path, thread, body);
}

export function statusText(job: Job, note: string | null, publicUrl: string | undefined): string {
  const link = publicUrl ? `[${job.id}](${publicUrl}/jobs/${job.id})` : code(job.id);
  return [MARK, ...sayings(job), note && quoted(note, 500), `Pullwright job ${link}`].filter(Boolean).join("\n\n");
}

function sayings({ status, outcome, reason, progress, request }: Job): string[] {
  const { pullRequest, change, agent } = progress;
  const account = agent?.summary
    ? [`The agent's account, not verified:\n${quoted(splitSummary(agent.summary, request.task).account, 2000)}`]
    : [];
  if (status === "queued") return ["**Queued.**"];
  if (status === "running") return ["**Working on it.**"];
  if (status === "awaiting_approval")
    return ["**Waiting for a person to approve the change.**", quoted(reason ?? "", 1000)];
  if (outcome === "pr_opened") return [`**Opened ${pullRequest?.url}**`];
  if (outcome === "pr_updated") return [`**Pushed ${change?.commit} to ${pullRequest?.url}**`, ...account];
  if (outcome === "no_changes") return ["**Nothing was changed.**", ...account];
  const why = FOR_THE_OPERATOR.includes(outcome)
    ? "The operator can read why in the job's receipt."
    : quoted(reason ?? "", 1000);
  return [`**Ended as ${code(outcome ?? status)}.**`, why];
}
