/** In an `exit` listener: whose code called `process.exit`. */
export function whoExited(): "main script" | "project" | "other" {
  const { stack = "" } = new Error();
  const files = stack.split("\n").map((frame) => /(?:[( ]|file:\/\/)(\/[^()]*?):\d+:\d+\)?$/.exec(frame)?.[1]);
  const caller = files.find((file) => file && file !== __filename && !file.includes("/signal-exit/"));
  if (caller === undefined || caller.includes("/node_modules/")) return "other";
  return [caller, decodeURI(caller)].includes(process.argv[1] as string) ? "main script" : "project";
}
