import { z } from "zod";
import { MB } from "./size-limits.ts";

/** Providers take 5 MB of base64. */
export const MAX_IMAGE_BYTES = 3.5 * MB;

export const Image = z.object({
  mediaType: z.enum(["image/png", "image/jpeg", "image/gif", "image/webp"]),
  data: z.string().describe("Base64"),
});
export type Image = z.infer<typeof Image>;

const SIGNATURES: [Image["mediaType"], RegExp][] = [
  ["image/png", /^89504e470d0a1a0a/],
  ["image/jpeg", /^ffd8ff/],
  ["image/gif", /^474946383[79]61/],
  ["image/webp", /^52494646.{8}57454250/],
];

/** By content, because a provider refuses an image whose stated type is wrong. */
export function mediaTypeOf(bytes: Uint8Array): Image["mediaType"] | undefined {
  const start = Buffer.from(bytes.subarray(0, 12)).toString("hex");
  return SIGNATURES.find(([, signature]) => signature.test(start))?.[0];
}

/** `undefined` unless the bytes are an image that a model can be sent. */
export function imageOf(bytes: Uint8Array): Image | undefined {
  const mediaType = mediaTypeOf(bytes);
  if (!mediaType || bytes.length > MAX_IMAGE_BYTES) return undefined;
  return { mediaType, data: Buffer.from(bytes).toString("base64") };
}

export function dataUrl({ mediaType, data }: Image): string {
  return `data:${mediaType};base64,${data}`;
}
