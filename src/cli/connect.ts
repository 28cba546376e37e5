import { Client } from "../client/client.ts";
import { InputError } from "../domain/errors.ts";
import { createHome, knownToken } from "./home.ts";
import { lightFetch } from "./light-fetch.ts";
import { attach, type Ownership, takeOwnership } from "./ownership.ts";

/** Lends a client of `PULLWRIGHT_URL`, else of the home folder's owner, else of a service started for the purpose. */
export async function withClient<Result>(
  use: (client: Client) => Promise<Result>,
  beforeStart?: () => Promise<void>,
): Promise<Result> {
  const url = process.env.PULLWRIGHT_URL;
  if (url && !/^https?:\/\/[^/]/.test(url))
    throw new InputError("PULLWRIGHT_URL must be a URL, such as http://127.0.0.1:3900.");
  if (url) return use(new Client({ url, token: knownToken() }, lightFetch));

  const home = createHome();
  for (;;) {
    const owner = await attach(home);
    if (owner) return use(new Client(owner, lightFetch)).finally(owner.detach);
    await beforeStart?.();
    const ownership = await takeOwnership(home);
    if (ownership) return serveOwnCommand(ownership, use).finally(ownership.release);
  }
}

async function serveOwnCommand<Result>(
  ownership: Ownership,
  use: (client: Client) => Promise<Result>,
): Promise<Result> {
  const { startForCommand } = await import("./service/start.ts");
  const service = await startForCommand();
  try {
    ownership.announce({ url: service.url, token: service.token, isCommand: true });
    return await use(new Client(service, lightFetch));
  } finally {
    if (ownership.attachedCount() > 0)
      process.stderr.write("Waiting for the other commands that use this one's database.\n");
    await ownership.drain();
    await service.stop();
  }
}
