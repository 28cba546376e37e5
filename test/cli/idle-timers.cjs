// Preloaded into the program. It names each long timer that the process waited for with nothing else open.
const { setTimeout: original } = globalThis;
const isIdle = () => process.getActiveResourcesInfo().every((kind) => ["Timeout", "PipeWrap"].includes(kind));

globalThis.setTimeout = (callback, ms, ...args) => {
  const { stack } = new Error(`Waited ${ms} ms for nothing`);
  const timer = original(() => {
    if (ms >= 1000 && timer.hasRef() && isIdle()) console.error(stack);
    callback(...args);
  }, ms);
  return timer;
};
