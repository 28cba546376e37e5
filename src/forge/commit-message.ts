import { clipMiddle, oneLine } from "../domain/text.ts";
import { inert } from "./markdown.ts";

const MAX_SUBJECT_CHARS = 72;
const MAX_BODY_CHARS = 4000;
/** Openings of a report to us, which make no subject. */
const CHATTER =
  /^(i\b|i'|we\b|done|all\b|the\b|this\b|it\b|here\b|ok|great|perfect|summary|task\b|tests?\b|everything|changes?\b|\w+ed\b(?<!speed|embed|seed))/i;

/** The agent's own subject where it wrote one. Otherwise the task's first sentence, which is an imperative as a rule. */
export function splitSummary(summary: string, task: string): { title: string; account: string } {
  const [first = "", ...rest] = summary.trim().split(/\r?\n/);
  const subject = plain(first.replace(/^\W*(commit )?(subject|title|message)\W*:/i, ""));
  const isSubject = subject.length <= MAX_SUBJECT_CHARS && subject.split(" ").length >= 3 && !/[.!?] |:$/.test(subject);
  const account = rest.join("\n").trim();
  if (isSubject && account && !CHATTER.test(subject)) return { title: inert(subject), account };
  const [sentence = ""] = plain(task.trim().split(/\r?\n/, 1)[0] ?? "").split(/(?<=[^\s.]{3})[.!?] /, 1);
  const title = shortened(sentence) || "Apply the requested change";
  return {
    title: inert(title.replace(/^[a-z](?=[a-z]* )/, (letter) => letter.toUpperCase())),
    account: summary.trim(),
  };
}

export function commitMessage(title: string, account: string, jobId: string): string {
  return [title, inert(clipMiddle(account, MAX_BODY_CHARS)), `Pullwright-Job: ${jobId}`].filter(Boolean).join("\n\n");
}

function plain(line: string): string {
  return oneLine(line, 1000)
    .replace(/^[#>*\s"]+|\*\*|[\s".]+$/g, "")
    .replace(/^`([^`]*)`$/, "$1");
}

function shortened(sentence: string): string {
  if (sentence.length <= MAX_SUBJECT_CHARS) return sentence;
  const fits = sentence.slice(0, MAX_SUBJECT_CHARS + 1);
  const clause = /^.{25,}?(?=[,;:] | \(| (?:so|because|which|and then) )/.exec(fits)?.[0];
  return clause ?? oneLine(`${fits.slice(0, -1).replace(/\s+\S*$/, "")}…`, MAX_SUBJECT_CHARS);
}
