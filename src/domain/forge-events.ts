export interface Account {
  login: string;
  /** GitLab finds a member only by this. */
  id?: number;
  isBot: boolean;
}

/** GitLab numbers issues and merge requests apart, so a number alone names nothing. */
export interface Thread {
  kind: "issue" | "pull";
  number: number;
}

export interface Issue extends Thread {
  title: string;
  body: string;
}

/** A finished run of a workflow, a check or a status context. */
export interface CiRun {
  workflow: string;
  passed: boolean;
  commit: string;
  /** Absent for a commit status, which belongs to no branch. */
  branch?: string;
  isFork: boolean;
  /** Set if the forge holds the run's logs. */
  runId?: number;
  summary: string;
}

/** What happened on a forge, in the same words for all of them. */
export type Happening =
  | { kind: "label"; issue: Issue; labels: string[]; at: string }
  | { kind: "comment"; issue: Issue; id: string; body: string }
  | { kind: "review"; number: number }
  | { kind: "pull"; number: number }
  | { kind: "push"; branch: string }
  | { kind: "ci"; run: CiRun };

export type ForgeEvent = Happening & { repo: string; sender: Account };

/** A generic hook's body. `group` is the same whenever one alert repeats. */
export interface Alert {
  kind: "alert";
  hook: string;
  text: string;
  group: string;
}

export interface Ignored {
  kind: "ignored";
  reason: string;
}

export function ignored(reason: string): Ignored {
  return { kind: "ignored", reason };
}
