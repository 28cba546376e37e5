import { type Command, Option } from "commander";
import type { OperatorClient, Token, TokenRequest } from "../../client/client.ts";
import { integer, type JsonOption, withJson } from "../options.ts";
import { columns, print } from "../output/print.ts";

interface CreateOptions extends JsonOption {
  role: TokenRequest["role"];
  repo?: string[];
  days?: number;
}

export function addTokensCommands(program: Command): void {
  const tokens = program.command("tokens").description("make, list and revoke access tokens");

  withJson(tokens.command("create").description("make a token, and print it this once"))
    .argument("<name>", "who or what will hold it")
    .addOption(
      new Option("--role <role>", "what it may do").choices(["read", "submit", "approve", "admin"]).default("read"),
    )
    .option("--repo <pattern...>", "the repositories that it reaches, such as 'acme/*' (default: all)")
    .option("--days <number>", "how long it lasts (default: until it is revoked)", integer(1, 3650))
    .action(async (name: string, { role, repo: repos, days: expiresInDays, ...options }: CreateOptions) => {
      const made = await ask((client) => client.createToken({ name, role, repos, expiresInDays }));
      process.stderr.write(`Made "${name}" with the role ${role}. Keep the token now: it is not shown again.\n`);
      print(options, made, () => made.token);
    });

  withJson(tokens.command("list").description("list tokens")).action(async (options: JsonOption) => {
    const page = await ask((client) => client.tokens());
    print(options, page, () => formatTokens(page.items));
  });

  withJson(tokens.command("revoke").description("end a token and its sessions"))
    .argument("<name>", "the token's name")
    .action(async (name: string, options: JsonOption) => {
      const token = await ask((client) => client.revokeToken(name));
      print(options, token, () => `Revoked "${token.name}".`);
    });
}

async function ask<Result>(use: (client: OperatorClient) => Promise<Result>): Promise<Result> {
  const [{ withClient }, { OperatorClient }] = await Promise.all([
    import("../connect.ts"),
    import("../../client/client.ts"),
  ]);
  return withClient((client) => use(new OperatorClient(client)));
}

function formatTokens(tokens: Token[]): string {
  if (tokens.length === 0) return "No tokens. Make one with: pullwright tokens create <name> --role read";
  const day = (time: string | null): string => time?.slice(0, 10) ?? "never";
  const rows = tokens.map(({ name, role, repos, lastUsedAt, expiresAt, revokedAt }) => [
    ...[name, role, day(lastUsedAt), revokedAt ? "revoked" : day(expiresAt), repos?.join(" ") ?? "all"],
  ]);
  return columns([["NAME", "ROLE", "LAST USED", "EXPIRES", "REPOSITORIES"], ...rows])
    .map((row) => row.join("  "))
    .join("\n");
}
