import { chooseBackend } from "../src/sandbox/choose-backend.ts";
import { startEmptySandbox } from "../test/support/sandbox.ts";
import { inTurn, median } from "./programs.mjs";

/** From nothing to the result of `true` in an empty sandbox of ours, with no job, repository or snapshot. */
export async function emptySandboxMs(lab, kind) {
  const backend = await chooseBackend({ kind }, lab.scratch());
  const { signal } = new AbortController();
  const image = await backend.image(
    kind === "docker" ? process.env.PULLWRIGHT_TEST_IMAGE : undefined,
    () => {},
    signal,
  );
  const times = await inTurn(lab.repeats + 1, async () => {
    const started = performance.now();
    const sandbox = await startEmptySandbox(backend, image);
    await sandbox.capture("true");
    const ms = performance.now() - started;
    return sandbox.destroy().then(() => ms);
  });
  return median(times.slice(1));
}
