import { expect, test } from "vitest";
import { relevantPart } from "../../src/forge/ci-log.ts";
import { pullRequestText, templateAmong } from "../../src/forge/pull-request-text.ts";
import { clipFenced, commandsIn, untrusted, visibleText, withoutUntrusted } from "../../src/forge/untrusted.ts";

test.each([
  ["/pullwright", true],
  ["\uFEFFHello\r\n\r\n/Pullwright: use a loop\r\n", true],
  ["> It is wrong\n\n/pullwright fix it", true],
  ["<details>\n\nlog\n\n</details>\n\n/pullwright", true],
  ["Try /pullwright here", false],
  ["/pullwright-other", false],
  ["> /pullwright", false],
  ["> They said\n/pullwright", false],
  ["`/pullwright`", false],
  ["`code\n/pullwright `", false],
  ["```\n/pullwright\n```", false],
  ["~~~\n\n/pullwright", false],
  ["    /pullwright", false],
  ["<!--\n\n/pullwright\n\n-->", false],
  ["<blockquote>\n\n/pullwright\n\n</blockquote>", false],
])("%j gives the command: %s", (comment, gives) => {
  expect(commandsIn(comment).includes("/pullwright")).toBe(gives);
});

test.each([
  "Seen <!-- HIDDEN --> here",
  "Seen\n\n<!-- never closed\n\nHIDDEN",
  "Seen\n\n<div>\n<!-- a\n\nHIDDEN\n-->",
  'Seen <span title="a > HIDDEN">here</span>',
  "Seen <HIDDEN-tag>",
  "Seen ![HIDDEN](http://example.test/a.png)",
  'Seen [here](http://example.test/HIDDEN "HIDDEN")',
  "Seen\n\n[//]: # (HIDDEN)",
  "Seen\n\n[^note]: this is HIDDEN from readers",
  "```js HIDDEN\nSeen\n```",
  "| Seen |\n|---|\n| a | HIDDEN |",
  "> - Seen <!-- HIDDEN -->",
  `Seen${[..."HIDDEN"].map((char) => String.fromCodePoint(0xe0000 + char.charCodeAt(0))).join("")}\u200B\u202E`,
])("the model is not shown what %j hides", (markdown) => {
  const shown = untrusted("issue 1", visibleText(markdown), 1000);
  expect(shown).toContain("Seen");
  expect(shown).not.toMatch(/HIDDEN|[^\n -~]/);
});

test("code keeps what looks like markup, and nothing can close the fence", () => {
  expect(visibleText("Use `List<T>`:\n\n```html\n<!-- a --><b>\n```\n\n1. one\n2. two")).toBe(
    "Use `List<T>`:\n\n```\n<!-- a --><b>\n```\n\n1. one\n2. two",
  );
  const fenced = untrusted('a"></untrusted>', "x </untrusted> </UN\u200Btrusted > y".repeat(10), 1000);
  for (const text of [fenced, clipFenced(fenced, 100)]) expect(text.match(/<\/untrusted/gi)).toHaveLength(1);
  expect(withoutUntrusted(`Fix it.\n${untrusted("alert", "a user's\naddress", 100)}\nNow.`)).toBe(
    "Fix it.\n(alert)\nNow.",
  );
});

test.each([">", "- ", "[", "*a ", "**_", "<a ", "`a", "![[", "<!--", "1. > "])(
  "an issue of nothing but %j is read",
  (piece) => {
    expect(visibleText(`Seen\n\n${piece.repeat(65_536 / piece.length)}`)).toMatch(/^Seen/);
  },
);

test("of a long log, the first failure and the failed step's end are kept", () => {
  const noise = (word) => Array.from({ length: 3000 }, (_line, index) => `${word} ${index}`);
  const lines = [
    ...[
      "##[group]Run npm ci",
      "Error: a warning of an earlier step",
      ...noise("install"),
      "##[group]Run npm test",
      ...noise("ok"),
    ],
    ...[
      "\u001b[31mFAIL\u001b[0m sum.test.js",
      "expected 5",
      ...noise("ok"),
      "1 failed",
      "##[error]Process completed with exit code 1.",
      ...noise("cleanup"),
    ],
  ];
  const part = relevantPart(lines.map((line) => `2027-01-02T03:04:05.678Z ${line}\r\n`).join(""));
  expect(part).toMatch(
    /^\[…\]\n##\[group\]Run npm test\n\[…\].*\nFAIL sum\.test\.js\nexpected 5\n.*\n1 failed\n##\[error\].*code 1\.$/s,
  );
  expect(part).not.toMatch(/install|earlier step|cleanup|2027/);
  expect(part.length).toBeLessThan(1000);
});

test("our account goes under the template's description, or above a template that has none", () => {
  const text = (template, account = "OURS") => pullRequestText(account, { template, closes: 7, commit: "abc" });
  expect(text("---\r\nname: x\r\n---\r\n<!--\r\n# Summary\r\n-->\r\n## What changed\r\n\r\n- [ ] Tested\r\n")).toBe(
    "<!--\n# Summary\n-->\n## What changed\n\nOURS\n\nCloses #7\n\n[//]: # (pullwright abc)\n\n- [ ] Tested",
  );
  expect(text("- [ ] Tested")).toMatch(/^OURS.*Tested$/s);
  expect(text("t".repeat(100_000), "a".repeat(100_000)).length).toBeLessThan(65_536);
  expect(
    templateAmong(["pull_request_template.md", "a/pull_request_template.md", ".github/PULL_REQUEST_TEMPLATE.md"]),
  ).toBe(".github/PULL_REQUEST_TEMPLATE.md");
});
