import * as fc from "fast-check";
import { expect, test } from "vitest";
import { inStyleOf, replaceOnce } from "../../src/runtime/tools/replace.ts";

const replaced = (file, oldText, newText) => String(replaceOnce(Buffer.from(file), oldText, newText));

test("changes nothing outside the match, whatever the bytes and line endings", async () => {
  const bytes = fc.uint8Array().map((array) => Buffer.from(array.filter((byte) => byte !== 0x40)));
  const lines = fc.array(fc.stringMatching(/^[a-zé😀$&]{0,5}$/u), { minLength: 1, maxLength: 4 });
  const property = fc.property(
    bytes,
    bytes,
    lines,
    lines,
    fc.constantFrom("\n", "\r\n"),
    (before, after, old, next, lineEnd) => {
      const [oldLines, newLines] = [
        ["@start", ...old, "end@"],
        ["new", ...next],
      ];
      const file = (middle) => Buffer.concat([before, Buffer.from(middle.join(lineEnd)), after]);
      expect(replaceOnce(file(oldLines), oldLines.join("\n"), newLines.join("\n"))).toEqual(file(newLines));
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

test("overlooks spaces at line ends only where the exact text is absent", () => {
  expect(replaced("a  \nb \nc  \n", "a\nb", "x")).toBe("x \nc  \n");
  expect(replaced("a \nb\na\nb\n", "a\nb", "x")).toBe("a \nb\nx\n");
});

test.each([
  ["aaa", "aa", "b", "occurs 2 times"],
  ["  a", "\ta", "b", "not found"],
  ["a", "", "b", "empty"],
  ["a", "a", "a", "the same"],
])("refuses %j with %j to %j", (file, oldText, newText, message) => {
  expect(() => replaced(file, oldText, newText)).toThrow(message);
});

test("a rewritten file keeps its mark and line endings", () => {
  expect(String(inStyleOf(Buffer.from("\uFEFFa\r\n"), "é\nb\n"))).toBe("\uFEFFé\r\nb\r\n");
  expect(String(inStyleOf(Buffer.alloc(0), "a\r\nb\n"))).toBe("a\r\nb\n");
});
