import { setImmediate } from "node:timers/promises";
import { DatabaseOutage } from "./outage.ts";

const MAX_ITEMS = 100;

interface Call<Item, Result> {
  item: Item;
  resolve(result: Result): void;
  reject(error: unknown): void;
}

/**
 * Makes a function for one item from `work` for many, which gives their results in order. Calls on one target that
 * arrive while another is under way share the next, so a lone call waits for no timer and a crowd costs one commit.
 */
export function batched<Target extends object, Item, Result = void>(
  work: (target: Target, items: Item[]) => Promise<Result[] | undefined>,
): (target: Target, item: Item) => Promise<Result> {
  const lines = new WeakMap<Target, Call<Item, Result>[]>();

  async function serve(target: Target, calls: Call<Item, Result>[]): Promise<void> {
    try {
      const results = await work(
        target,
        calls.map(({ item }) => item),
      );
      for (const [index, call] of calls.entries()) call.resolve(results?.[index] as Result);
    } catch (error) {
      // One bad item must not fail the others. After an outage nobody knows what was written.
      if (calls.length === 1 || error instanceof DatabaseOutage) for (const call of calls) call.reject(error);
      else await Promise.all(calls.map((call) => serve(target, [call])));
    }
  }

  async function drain(target: Target, line: Call<Item, Result>[]): Promise<void> {
    lines.set(target, line);
    while (line.length > 0) {
      // The requests that have been read in this turn of the event loop join too.
      await setImmediate();
      await serve(target, line.splice(0, MAX_ITEMS));
    }
    lines.delete(target);
  }

  return (target, item) =>
    new Promise((resolve, reject) => {
      const line = lines.get(target);
      if (line) line.push({ item, resolve, reject });
      else void drain(target, [{ item, resolve, reject }]);
    });
}
