// Adds a tool for the agent and a check for the gate. In the operator's config:
//   plugins: [./plugin.mjs]
//   defaults:
//     agent: { tools: [history] }
//     gate: { checks: [{ name: size, plugin: small-files, with: { maxKb: 500 } }] }

/** @type {import("pullwright/plugin").Plugin} */
export default ({ defineTool, z }) => ({
  tools: [
    defineTool("history", "The last commits that touched a file.", { path: z.string() }, async ({ path }, context) => {
      const options = { env: { FILE: path }, timeoutMs: 30_000, signal: context.signal };
      return (await context.sandbox.exec('git log -5 --format=%s -- "$FILE"', options)).output;
    }),
  ],
  checks: {
    async "small-files"(sandbox, { maxKb = 1000 }) {
      const list = `git ls-tree -r --long HEAD | awk -F '\\t' '{ split($1, a, " ") } a[4] > ${Number(maxKb) * 1024} { print $2 }'`;
      const { exitCode, output } = await sandbox.exec(list, { timeoutMs: 30_000 });
      return { passed: exitCode === 0 && output === "", output: output && `Larger than ${maxKb} KB:\n${output}` };
    },
  },
});
