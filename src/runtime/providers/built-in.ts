import type { ProviderConfig } from "../../domain/provider.ts";

export interface BuiltInProvider extends ProviderConfig {
  /** Used when no model is set and this is the first provider whose key is. */
  defaultModel?: string;
  /** Its id in @pydantic/genai-prices, which knows the prices and windows of the models not listed here. */
  catalogue?: string;
}

const FLAGSHIP_PRICE = { input: 2, output: 10, cacheRead: 0.2, cacheWrite: 2.5 };

export const BUILT_IN_PROVIDERS: Record<string, BuiltInProvider> = {
  anthropic: {
    protocol: "anthropic-messages",
    baseUrl: "https://api.anthropic.com",
    apiKeyEnv: "ANTHROPIC_API_KEY",
    catalogue: "anthropic",
    defaultModel: "claude-sonnet-5-6",
    models: { "claude-sonnet-5-6": { contextWindow: 1_000_000, price: FLAGSHIP_PRICE } },
  },
  openai: {
    protocol: "openai-responses",
    baseUrl: "https://api.openai.com/v1",
    apiKeyEnv: "OPENAI_API_KEY",
    catalogue: "openai",
    defaultModel: "gpt-6.2-sol",
    models: { "gpt-6.2-sol": { contextWindow: 1_050_000, price: FLAGSHIP_PRICE, effort: "medium" } },
  },
  deepseek: {
    protocol: "openai-completions",
    baseUrl: "https://api.deepseek.com",
    apiKeyEnv: "DEEPSEEK_API_KEY",
    catalogue: "deepseek",
    defaultModel: "deepseek-v4-pro",
    dialect: { returnReasoning: "always", thinking: "thinking.type", images: false },
  },
  moonshot: {
    protocol: "openai-completions",
    baseUrl: "https://api.moonshot.ai/v1",
    apiKeyEnv: "MOONSHOT_API_KEY",
    catalogue: "moonshotai",
    defaultModel: "kimi-k3",
    dialect: { returnReasoning: "always" },
  },
  zai: {
    protocol: "openai-completions",
    baseUrl: "https://api.z.ai/api/paas/v4",
    apiKeyEnv: "ZAI_API_KEY",
    catalogue: "zai",
    defaultModel: "glm-5.3",
    dialect: { thinking: "thinking.type" },
  },
  openrouter: {
    protocol: "openai-completions",
    baseUrl: "https://openrouter.ai/api/v1",
    apiKeyEnv: "OPENROUTER_API_KEY",
    catalogue: "openrouter",
    dialect: { thinking: "reasoning.effort", cacheMarkers: true },
  },
  ollama: { protocol: "openai-completions", baseUrl: "http://127.0.0.1:11434/v1" },
};
