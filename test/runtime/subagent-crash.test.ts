import { expect, onTestFinished, test } from "vitest";
import { driver } from "../support/app.ts";
import { startServer } from "../support/cli.ts";
import { prepareDeployment } from "../support/deployment.ts";
import { FIX, git } from "../support/repos.ts";
import { bash, call, say, stall } from "../support/scripted-model.ts";

test("a subagent goes on from its last step when its worker is killed", async () => {
  const deployment = await prepareDeployment({ config: { worker: { leaseSeconds: 2 } } });
  let server = await startServer(deployment.env);
  onTestFinished(() => server.stop().finally(deployment.stop));
  let onStall;
  const stalled = new Promise((resolve) => {
    onStall = resolve;
  });
  const steps = [
    bash("echo parent >> RUNS"),
    call("delegate", { tasks: ["Mend it"], write: true }),
    bash("echo child >> RUNS"),
    () => onStall() ?? stall(),
    bash(FIX),
    say("Mended."),
    say("Done."),
  ];
  const { id, repo, requests } = await driver(server.url, deployment.model).submit(steps, {
    agent: { preset: "full" },
  });
  await stalled;
  await server.stop("SIGKILL");
  server = await startServer(deployment.env);

  const job = await driver(server.url, deployment.model).settled(id);
  expect(job).toMatchObject({ outcome: "branch_pushed", attempts: 2, usage: { steps: 6 } });
  expect(requests[4].body).toEqual(requests[3].body);
  expect(git(repo, "show", `${job.change.commit}:RUNS`)).toBe("parent\nchild");
});
