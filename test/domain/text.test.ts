import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Redactor } from "../../src/domain/redactor.ts";
import { clipMiddle, oneLine, printable } from "../../src/domain/text.ts";

const anyText = fc.string({ unit: "binary", maxLength: 300, size: "max" });

test("a clipped text keeps both ends, fits, and can be stored", async () => {
  const property = fc.property(anyText, fc.integer({ min: 12, max: 200 }), (middle, limit) => {
    const clipped = clipMiddle(`<<${middle}>>`, limit);
    expect(clipped).toMatch(/^<<.*>>$/s);
    expect(clipped.replace(/\n\[\d+ characters left out\]\n/, "").length).toBeLessThanOrEqual(limit);
    expect(clipped.isWellFormed()).toBe(true);
  });
  await fc.assert(property, { seed: 1 });
});

test("one line fits and holds no control character", async () => {
  const property = fc.property(anyText, fc.integer({ min: 2, max: 80 }), (text, limit) => {
    const line = oneLine(`${text}\r\n\u009b`, limit);
    expect([line.length <= limit, line.isWellFormed(), /\p{Cc}/u.test(line)]).toEqual([true, true, false]);
  });
  await fc.assert(property, { seed: 1 });
  expect(printable("\u001b[31mred\u001b[0m\r\n\tnext\u0007")).toBe("red\n\tnext");
});

test("a secret is hidden as it is, in a URL, and in base64 at any offset", async () => {
  const property = fc.property(fc.stringMatching(/^[\w/+=]{16,40}$/), fc.string({ maxLength: 8 }), (secret, prefix) => {
    const redactor = new Redactor();
    redactor.add(secret);
    expect(redactor.text(`a ${secret} b ${encodeURIComponent(secret)}`)).toBe("a [redacted] b [redacted]");
    expect(redactor.text(btoa(`${prefix}${secret}!`))).toContain("[redacted]");
  });
  await fc.assert(property, { seed: 1 });
});

test("a token that nobody registered is hidden by its shape, however long", () => {
  expect(new Redactor().text(`use ghs_1_${"a.b-c".repeat(104)}.`)).toBe("use [redacted].");
});
