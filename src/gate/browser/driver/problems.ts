const MAX_PROBLEMS = 30;
const MAX_CHARS = 600;

/** What was wrong with a page. One that repeats, as in an animation, is listed once. */
export class Problems {
  readonly #ignored: string[];
  readonly #seen = new Set<string>();

  constructor(ignored: string[]) {
    this.#ignored = ignored;
  }

  get isEmpty(): boolean {
    return this.#seen.size === 0;
  }

  get list(): string[] {
    return [...this.#seen];
  }

  add(problem: string): void {
    const isIgnored = this.#ignored.some((text) => problem.includes(text));
    if (!isIgnored && this.#seen.size < MAX_PROBLEMS) this.#seen.add(problem.slice(0, MAX_CHARS));
  }

  /** For what no setting may excuse. */
  insist(problem: string): undefined {
    this.#seen.add(problem);
  }
}
