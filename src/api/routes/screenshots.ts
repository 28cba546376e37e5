import { z } from "zod";
import { mediaTypeOf } from "../../domain/image.ts";
import { getJob } from "../../store/jobs.ts";
import { loadScreenshot } from "../../store/screenshots.ts";
import type { Api, ApiServices } from "../context.ts";
import { JobParams } from "./schemas.ts";

const Params = JobParams.extend({
  screenshot: z.string().regex(/^[\da-f]{64}$/, "must be one of a check's screenshotIds"),
});

export function screenshotRoutes(api: Api, { queue: { db } }: ApiServices): void {
  api.get(
    "/v1/jobs/:id/screenshots/:screenshot",
    { schema: { summary: "What a browser check saw, as PNG or JPEG", params: Params } },
    async ({ params }, reply) => {
      const image = await loadScreenshot(db, (await getJob(db, params.id)).id, params.screenshot);
      return reply
        .type(mediaTypeOf(image) ?? "application/octet-stream")
        .headers({ "x-content-type-options": "nosniff", "cache-control": "private, max-age=31536000, immutable" })
        .send(image);
    },
  );
}
