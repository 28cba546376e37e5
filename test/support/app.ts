import { startService } from "../../dist/cli/service.js";
import { Client } from "../../src/client/client.ts";
import { prepareDeployment, TOKEN } from "./deployment.ts";
import { BUGGY, initRepo } from "./repos.ts";
import { scratchFolder } from "./scratch.ts";

export function makeRepo(files = BUGGY, branch = "main") {
  return initRepo(scratchFolder(), files, branch);
}

/** The built service in this process, driven through its API. One at a time: it sets the environment. */
export async function startApp(options, start = startService) {
  const deployment = await prepareDeployment(options);
  Object.assign(process.env, { PULLWRIGHT_LOG: process.env.PULLWRIGHT_LOG ?? "error" }, deployment.env);
  const { DATABASE_URL: databaseUrl, REDIS_URL: redisUrl } = deployment.env;
  const service = await start({ host: "127.0.0.1", port: 0, databaseUrl, redisUrl, isCommand: false });
  return {
    ...deployment,
    ...driver(service.url, deployment.model),
    stop: () => service.stop().finally(deployment.stop),
  };
}

/** Drives a server, in this process or another. */
export function driver(url, model) {
  const client = new Client({ url, token: TOKEN });

  /** Waits until the job ends or is held, and gives its receipt with its events. */
  async function settled(id) {
    const events = [];
    for await (const event of client.follow(id)) events.push(event);
    return { ...(await client.job(id)), events };
  }

  async function submit(steps, job = {}, scriptOptions = undefined) {
    const script = model.script(steps, scriptOptions);
    const repo = job.repo ?? makeRepo();
    const { id } = await client.submit({ task: "Fix the sum.", model: script.model, ...job, repo });
    return { id, repo, requests: script.requests };
  }

  return {
    url,
    client,
    settled,
    submit,
    /** Runs a job with a scripted model, by default on a new `BUGGY` repository. `requests` are those the model got. */
    async run(steps, job, scriptOptions) {
      const { id, requests } = await submit(steps, job, scriptOptions);
      return { ...(await settled(id)), requests };
    },
    /** Resolves when the job logs an event of this type. */
    async reached(id, type) {
      for await (const event of client.follow(id)) if (event.type === type) return event;
      throw new Error(`Job ${id} ended with no ${type} event: ${(await client.job(id)).reason}`);
    },
  };
}

/** The texts of a job's tool results. */
export function resultsOf(job) {
  return job.events.filter(({ type }) => type === "tool.result").map(({ data }) => data.text);
}
