import { createHash, createHmac, timingSafeEqual } from "node:crypto";

/** Whether `signature` is the body's HMAC-SHA256 in hex, with or without "sha256=" before it. */
export function isSigned(body: Buffer, secret: string, signature = ""): boolean {
  return isSame(
    signature.replace(/^sha256=/i, "").toLowerCase(),
    createHmac("sha256", secret).update(body).digest("hex"),
  );
}

/** Takes the same time wherever the texts differ. */
export function isSame(given: string, expected: string): boolean {
  return timingSafeEqual(Buffer.from(sha256(given)), Buffer.from(sha256(expected)));
}

export function sha256(data: string | Buffer): string {
  return createHash("sha256").update(data).digest("hex");
}
