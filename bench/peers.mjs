import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

const KEY = "mock-key-0123456789";
const LIMITS = { contextWindow: 200_000, maxTokens: 8192 };

/** Later releases of these do not boot with this dsh. */
const DSH_PINS = {
  cordis: "4.0.1",
  cosmokit: "1.8.2",
  schemastery: "3.18.1",
  "cordis-plugin-group": "1.0.1",
  "cordis-plugin-hmr": "1.0.16",
  "cordis-plugin-include": "1.0.6",
  "cordis-plugin-loader": "1.0.2",
  "cordis-plugin-timer": "1.1.3",
};

/** Each with its defaults, but for what points it at the model and keeps it from calling home. */
export const PEERS = {
  pi: {
    dependencies: { "@earendil-works/pi-coding-agent": "1.11.0" },
    command: [".bin/pi", "--provider", "mock", "--model", "mock", "-p"],
    env: () => ({ PI_OFFLINE: "1", PI_SKIP_VERSION_CHECK: "1", PI_TELEMETRY: "0" }),
    files: (baseUrl) => ({
      ".pi/agent/models.json": {
        providers: { mock: { baseUrl, api: "openai-completions", apiKey: KEY, models: [{ id: "mock", ...LIMITS }] } },
      },
    }),
  },
  codex: {
    isSandboxed: true,
    dependencies: { "@openai/codex": "0.177.4" },
    command: [".bin/codex", "exec", "--sandbox", "workspace-write"],
    env: (home) => ({ CODEX_HOME: join(home, ".codex") }),
    files: (baseUrl) => ({
      ".codex/config.toml": `model = "mock"
model_provider = "mock"
approval_policy = "never"
check_for_update_on_startup = false
analytics = { enabled = false }
model_providers.mock = { name = "mock", base_url = "${baseUrl}", wire_api = "responses", env_key = "MOCK_KEY" }
`,
    }),
  },
  opencode: {
    dependencies: { "opencode-ai": "1.19.5" },
    // Its install script would only link this.
    command: [`opencode-linux-${process.arch}/bin/opencode`, "run", "--pure"],
    env: () =>
      Object.fromEntries(
        ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"].map((name) => [
          `OPENCODE_DISABLE_${name}`,
          "1",
        ]),
      ),
    files: (baseURL) => ({
      ".config/opencode/opencode.json": {
        model: "mock/mock",
        provider: {
          mock: { npm: "@ai-sdk/openai-compatible", options: { baseURL, apiKey: KEY }, models: { mock: {} } },
        },
      },
    }),
  },
  dsh: {
    isSandboxed: true,
    dependencies: { "@deepseek-ai/dsh": "0.1.0-rc.8" },
    // npm takes minutes to resolve it.
    pnpm: {
      overrides: Object.fromEntries(Object.entries(DSH_PINS).map(([name, pin]) => [`@deepseek-ai/${name}`, pin])),
    },
    command: [".bin/dsh", "--profile", "headless"],
    env: (home) => ({ DSH_HOME: join(home, ".dsh"), DSH_TELEMETRY_DISABLED: "1" }),
    files: (baseURL) => ({
      ".dsh/settings.yaml": {
        "llm-pi-ai": {
          providers: {
            mock: { api: "openai-completions", baseURL, apiKeyEnv: "MOCK_KEY", models: [{ id: "mock", ...LIMITS }] },
          },
        },
        "agent-default-model": { provider: "mock", model: "mock" },
      },
    }),
  },
};

/** Writes a peer's config into `home`, and gives the command, which lacks only the task, and its variables. */
export function setUpPeer(name, folder, home, modelUrl) {
  const { command, env, files } = PEERS[name];
  for (const [path, content] of Object.entries(files(modelUrl))) {
    mkdirSync(dirname(join(home, path)), { recursive: true });
    writeFileSync(join(home, path), typeof content === "string" ? content : JSON.stringify(content));
  }
  const [program, ...args] = command;
  return {
    command: [join(folder, name, "node_modules", program), ...args],
    env: { HOME: home, MOCK_KEY: KEY, ...env(home) },
  };
}
