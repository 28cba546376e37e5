import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readYaml } from "../../src/cli/read-yaml.ts";
import { Config } from "../../src/domain/config.ts";
import { scratchFolder } from "../support/scratch.ts";

test("hundreds of automations may share their fields through an anchor", async () => {
  const file = join(scratchFolder(), "config.yaml");
  const copies = Array.from({ length: 300 }, (_, index) => `  a${index}: { <<: *first, repos: [acme/r${index}] }`);
  writeFileSync(file, ["automations:", "  first: &first { repos: [acme/api], task: Tidy up. }", ...copies].join("\n"));
  expect((await readYaml(Config, file)).automations.a299).toEqual({ repos: ["acme/r299"], task: "Tidy up." });
});
