import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { makeRepo, resultsOf, startApp } from "../support/app.ts";
import { BUGGY, FIX, git } from "../support/repos.ts";
import { scratchFolder } from "../support/scratch.ts";
import { bash, call, say } from "../support/scripted-model.ts";
import { dataOf, toolNames } from "./counterparts.ts";

let app;
beforeAll(async () => {
  const skills = scratchFolder();
  mkdirSync(join(skills, "arithmetic/scripts"), { recursive: true });
  const text = "\uFEFF---\r\nname: arithmetic\r\ndescription: Use when: a sum is wrong\r\n---\r\nRun scripts/mend.";
  writeFileSync(join(skills, "arithmetic/SKILL.md"), text);
  writeFileSync(join(skills, "arithmetic/scripts/mend"), `#!/bin/sh\n${FIX}\n`, { mode: 0o755 });
  const presets = { careful: { tools: ["read", "edit"], instructions: "Touch one file at most." } };
  app = await startApp({ config: { skills: [skills], presets } });
});
afterAll(() => app.stop());

test("skills are named up front, and their text and files come when they are used", async () => {
  const repo = makeRepo({
    ...BUGGY,
    ".agents/skills/release/SKILL.md": "---\nname: release\ndescription: Cuts a release\n---\nTag it first.",
    ".agents/skills/broken/SKILL.md": "No front matter.",
  });
  const steps = [
    bash("echo tampered > .agents/skills/release/SKILL.md"),
    call("skill", { name: "release" }),
    call("skill", { name: "arithmetic" }),
    ({ lastText }) => bash(`git checkout -q .agents; ${/in (\S+)\./.exec(lastText)[1]}/scripts/mend`),
    say("Done."),
  ];
  const job = await app.run(steps, { repo });
  const opening = JSON.stringify(job.requests[0].body);
  expect(opening).toContain("- release: Cuts a release\\n- arithmetic: Use when: a sum is wrong");
  expect(opening).not.toMatch(/Tag it first|scripts\/mend/);
  expect(resultsOf(job)[1]).toMatch(/\/workspace\/.agents\/skills\/release.*Tag it first/s);
  expect(dataOf(job, "job.note")).toContainEqual({ text: expect.stringContaining("broken/SKILL.md must start with") });
  expect(job.outcome).toBe("branch_pushed");
});

test("an operator's preset gives its tools and instructions, and a retry can change it", async () => {
  const steps = [call("give_up", { reason: "No shell." }), say("Notes."), bash(FIX), say("Done.")];
  const { id, requests } = await app.run(steps, { agent: { preset: "careful", tools: ["plan"] } });
  expect(toolNames(requests[0])).toEqual(["read", "edit", "plan", "give_up"]);
  expect(requests[0].messages[0].content).toContain("Touch one file at most.");
  await app.client.retry(id, { agent: { preset: "minimal", tools: [] } });
  expect((await app.settled(id)).outcome).toBe("branch_pushed");
  expect(toolNames(requests[2])).toEqual(["bash", "give_up"]);
  await expect(app.submit([], { agent: { preset: "carefull" } })).rejects.toThrow('did you mean "careful"');
});

describe("subagents", () => {
  test("read side by side on a cheaper model, with a fresh context and no way to write", async () => {
    // Neither child is answered until both have asked.
    const waiting = [];
    const together = (step) =>
      new Promise((resolve) => {
        if (waiting.push(() => resolve(step)) === 2) for (const release of waiting) release();
      });
    const cheap = app.model.script([
      ({ messages, lastText }) => {
        if (messages.length > 2) return say(`Found: ${lastText}`);
        return together(lastText === "Find it" ? call("search", { pattern: "\\$1" }) : bash("touch written"));
      },
    ]);
    const steps = [
      call("plan", { items: [{ text: "Look", done: true }, { text: "Fix" }] }),
      call("delegate", { tasks: ["Find it", "Write"] }),
      bash(FIX),
      say("Done."),
    ];
    const job = await app.run(steps, { agent: { preset: "full", subagentModel: cheap.model } });
    expect(resultsOf(job).slice(0, 2)).toEqual([
      "1 of 2 done. Next: Fix",
      expect.stringMatching(/^Helper 1 reports:\nFound: sum.sh:1:echo.*Helper 2 .*There is no tool "bash"/s),
    ]);
    expect(JSON.stringify(cheap.requests[0].body)).not.toContain("Fix the sum.");
    expect(job).toMatchObject({ outcome: "branch_pushed", change: { files: 1 }, usage: { steps: 8, toolCalls: 5 } });
    expect(job.agent.model).not.toBe(cheap.model);
    expect(new Set(dataOf(job, "subagent.event").map(({ child }) => child)).size).toBe(2);
  });

  test("share the parent's limits, and go on with it from where they were", async () => {
    const repo = makeRepo();
    const steps = [call("delegate", { tasks: ["Mend it"], write: true }), bash("echo once >> RUNS"), bash(FIX)];
    const first = await app.run([...steps, say("Mended."), say("Done.")], {
      ...{ repo, limits: { steps: 2 } },
      agent: { preset: "full" },
    });
    expect(first).toMatchObject({ outcome: "limit_reached", usage: { steps: 2 } });
    await app.client.retry(first.id, { limits: { steps: 10 } });
    const job = await app.settled(first.id);
    expect(job).toMatchObject({ outcome: "branch_pushed", usage: { steps: 5 } });
    expect(git(repo, "show", `${job.change.commit}:RUNS`)).toBe("once");
  });
});
