import type { TokenUsage } from "../../domain/agent.ts";
import type { Price } from "../../domain/provider.ts";
import type { Endpoint } from "./endpoint.ts";

interface Pricing {
  /** `null` when the price is unknown, which is never the same as free. */
  costOf(usage: TokenUsage): number | null;
  contextWindow?: number;
}

/** The catalogue is large, so it is loaded only for what the config leaves open. */
export async function pricingOf({ price, contextWindow, catalogue, modelId }: Endpoint): Promise<Pricing> {
  if (!catalogue || (price && contextWindow)) return { costOf: (usage) => (price ? costAt(price, usage) : null) };
  const { calcPrice } = await import("@pydantic/genai-prices");
  const options = { providerId: catalogue };
  return {
    contextWindow: calcPrice({}, modelId, options)?.model.context_window,
    costOf(usage) {
      if (price) return costAt(price, usage);
      const counts = {
        input_tokens: usage.inputTokens,
        cache_read_tokens: usage.cachedTokens,
        cache_write_tokens: usage.cacheWriteTokens,
        output_tokens: usage.outputTokens,
      };
      return calcPrice(counts, modelId, options)?.total_price ?? null;
    },
  };
}

function costAt({ input, output, cacheRead = input, cacheWrite = input }: Price, usage: TokenUsage): number {
  const uncached = usage.inputTokens - usage.cachedTokens - usage.cacheWriteTokens;
  return (
    (uncached * input +
      usage.cachedTokens * cacheRead +
      usage.cacheWriteTokens * cacheWrite +
      usage.outputTokens * output) /
    1e6
  );
}
