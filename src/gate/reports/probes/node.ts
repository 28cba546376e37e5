// Preloaded into every Node process of a check. It does nothing until a test runner shows itself.
import EventEmitter from "node:events";
import { mkdtempSync, symlinkSync } from "node:fs";
import { isMainThread } from "node:worker_threads";
import { watchJest } from "./jest.ts";
import { expectMocha, watchMocha } from "./mocha.ts";
import { watchNodeTest, watchTestFile } from "./node-test.ts";
import { FOLDER, quietly } from "./recorder.ts";
import { watchVitest } from "./vitest.ts";

/** By the name of the emitter's class. Listening there leaves the project's own reporters as they are. */
const WATCHERS = new Map([
  ["TestsStream", watchNodeTest],
  ["Runner", watchMocha],
  ["ParallelBufferedRunner", watchMocha],
]);

function watchEmitters(): void {
  const emitters = EventEmitter as unknown as { init(this: EventEmitter, ...args: unknown[]): void };
  const { init } = emitters;
  const offer = quietly((emitter: EventEmitter) => WATCHERS.get(emitter.constructor.name)?.(emitter));
  emitters.init = function (...args) {
    init.apply(this, args);
    offer(this);
  };
}

/** Yarn runs scripts on the Node at `process.execPath`, which would pass by the shim on the PATH. */
function shimYarn(): void {
  const shim = `${mkdtempSync(`${FOLDER}/yarn-`)}/node`;
  symlinkSync(`${FOLDER}/shim.sh`, shim);
  symlinkSync(process.execPath, `${shim}.real`);
  process.execPath = shim;
}

function main(): void {
  const script = process.argv[1] ?? "";
  watchEmitters();
  if (process.env.NODE_TEST_CONTEXT) watchTestFile(script);
  else if (/\/(\.bin\/vitest|vitest\/vitest\.mjs|vitest\/dist\/cli(-wrapper)?\.m?js)$/.test(script)) watchVitest();
  else if (/\/(\.bin|mocha\/bin)\/_?mocha(\.c?js)?$|\/mocha\/lib\/cli\/cli(\.c?js)?$/.test(script)) expectMocha();
  else if (/\/yarn(pkg|-\d[\w.-]*)?(\.c?js)?$/.test(script)) shimYarn();
  else watchJest();
}

if (isMainThread) quietly(main)();
