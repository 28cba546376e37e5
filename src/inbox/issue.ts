import { InputError } from "../domain/errors.ts";
import type { Issue } from "../domain/forge-events.ts";
import type { Repo } from "../domain/repo.ts";
import { absentOn, type Forge, type Remark } from "../forge/forge.ts";
import type { Forges } from "../forge/forges.ts";
import { mark } from "../forge/pull-request-text.ts";
import { UNTRUSTED_NOTICE, untrusted, visibleText } from "../forge/untrusted.ts";

const MAX_ISSUE_CHARS = 21_000;
const MAX_REMARKS_CHARS = 20_000;
const MIN_REMARK_CHARS = 200;
const MAX_COMMENTS = 10;

/** An issue and its talk, to add to a task. */
export async function issueBrief(forges: Forges, { forge: on, url }: Repo, number: number): Promise<string> {
  if (!on) throw new InputError(`${url} is on no forge, so it has no issues.`);
  const forge = await forges.get(on.name);
  const issue = await forge.getIssue(on.path, number).catch(absentOn(404, 410));
  if (issue?.kind !== "issue") throw new InputError(`${on.path} has no issue ${number}.`);
  return threadBrief(forge, on.path, issue);
}

/** `issue` is as the person who asked for the job saw it: its author can edit it afterwards. `ask` is that person's comment. */
export async function threadBrief(forge: Forge, path: string, issue: Issue, ask?: Remark): Promise<string> {
  const comments = (await forge.listComments(path, issue).catch(absentOn(404))) ?? [];
  const end = comments.findIndex(({ id }) => id === ask?.id);
  const earlier = comments
    .slice(0, end < 0 ? undefined : end)
    .filter(isPersons)
    .slice(-MAX_COMMENTS);
  const name = `${issue.kind === "pull" ? "pull request" : "issue"} ${issue.number}`;
  return [
    UNTRUSTED_NOTICE,
    untrusted(name, `${issue.title}\n\n${visibleText(issue.body)}`, MAX_ISSUE_CHARS),
    ...remarksText(earlier),
    ...(ask ? ["A maintainer asked for this job, in these words:", ...remarksText([ask])] : []),
  ].join("\n\n");
}

/** Many remarks are each cut shorter, so that none is left out. */
export function remarksText(remarks: Remark[]): string[] {
  const maxChars = Math.max(MIN_REMARK_CHARS, Math.floor(MAX_REMARKS_CHARS / remarks.length));
  return remarks.map(({ author, body, path, line }) => {
    const place = path ? ` on ${path}${line ? `:${line}` : ""}` : "";
    return untrusted(`comment by ${author.login}${place}`, visibleText(body), maxChars);
  });
}

export function isPersons({ author, body }: Pick<Remark, "author" | "body">): boolean {
  return !author.isBot && !body.startsWith(mark());
}
