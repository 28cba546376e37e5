import { setImmediate } from "node:timers/promises";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { TestResult } from "../../src/domain/check.ts";
import { parseJunit } from "../../src/gate/reports/junit.ts";
import { readResults } from "../../src/gate/reports/read.ts";
import { parseRecords } from "../../src/gate/reports/records.ts";
import { MAX_TESTS, merge } from "../../src/gate/reports/report.ts";
import { parseTap } from "../../src/gate/reports/tap.ts";

const SEEDED = { seed: 20270102, numRuns: 300 };
const read = (text) => readResults({ bytes: Buffer.from(`\0out\0${text}`), folder: "/probes", report: "out" });
const statuses = async (text) => (await read(text)).tests.map(({ id, status }) => `${status} ${id}`);
const lines = (...records) => records.map((record) => `${JSON.stringify(record)}\n`).join("");

describe("JUnit XML", () => {
  test.each([
    ['<testcase name="a"><flakyFailure/></testcase>', ["passed s > a"]],
    ['<testcase name="a"><error/><skipped/></testcase>', ["failed s > a"]],
    ['<testcase name="a" status="notrun"/>', ["skipped s > a"]],
    ['<testcase name="a"><system-out><![CDATA[<failure/>]]>&#27;&#0;</system-out></testcase>', ["passed s > a"]],
    ['<testsuite name="t" file="/workspace/t.rb"><testcase name="&lt;b&gt;"/></testsuite>', ["passed t.rb > t > <b>"]],
    ['<testsuite name="t" errors="1"/>', ["failed t"]],
    ["<error/>", ["failed s"]],
  ])("reads %s", async (inner, expected) => {
    const xml = `\uFEFF\r\n<?xml version="1.0"?><testsuite name="s">${inner}</testsuite>\r\n`;
    expect(await statuses(xml)).toEqual(expected);
    expect((await read(xml)).reportProblems).toEqual([]);
  });

  test.each([
    ['<!DOCTYPE t [<!ENTITY a SYSTEM "file:///workspace/a">]><testsuite><testcase name="&a;"/></testsuite>', "DOCTYPE"],
    ['<!DOCTYPE t [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><testsuite name="&b;"/>', "DOCTYPE"],
    ['<testsuite><testcase name="&constructor;"/></testsuite>', "entity"],
    ["<testsuite><testcase/>", "Unclosed"],
    ["<testsuite/><testsuite/>", "More than one root"],
    ["<html/>", "its root"],
    ["<!-- -->", "no test suite"],
    ["<testsuite>".repeat(100_000), "too deeply"],
    [`<testsuite>${"<testcase/>".repeat(MAX_TESTS + 2)}</testsuite>`, "more than"],
  ])("refuses hostile or broken report %#", async (xml, why) => {
    expect((await read(xml)).reportProblems.join()).toContain(why);
  });
});

describe("TAP", () => {
  test.each([
    ["1..2\r\nok 1 - a\r\nnot ok 2 b\r\n", ["passed a", "failed b"]],
    ["ok 1 a # SKIP no db\nnot ok 2 b # todo\nnot ok 3 c # skip\n1..3", ["skipped a", "skipped b", "failed c"]],
    ["ok 1 a \\# SKIP\nokay\n1..1", ["passed a # SKIP"]],
    ["not ok 1 a\n  ---\n  got: |\n    ok 2\n  ...\n1..1", ["failed a"]],
    ["    not ok 1 - in\n    1..1\nok 1 - out # time=3ms\n1..1", ["failed out > in", "passed out"]],
    ["1..1\nok\n1..1\nok", ["passed (unnamed)", "passed (unnamed) #2"]],
    ["1..0 # SKIP", []],
    ["# adds\nok 1 is equal\n\n1..1\n# tests 1\n# pass  1\n", ["passed adds > is equal"]],
  ])("reads %j", async (tap, expected) => {
    expect(await statuses(tap)).toEqual(expected);
    expect(await read(tap)).toMatchObject({ reportProblems: [], endedEarly: false });
  });

  test.each(["1..2\nok 1", "ok 1", "1..1\nok 1\nBail out! no db"])("%j ended early", async (tap) => {
    expect(await read(tap)).toMatchObject({ endedEarly: true, reportProblems: [expect.any(String)] });
  });
});

describe("a probe's records", () => {
  const passed = { name: "a", status: "passed" };
  test.each([
    [lines(passed, { end: true })],
    [lines({ begin: "jest" }, { begin: "jest" }, { end: true })],
    [lines({ begin: "jest" }, { end: true }, passed)],
    [lines({ begin: "jest" }, { name: "a", status: "great" }, { end: true })],
  ])("are damaged in %j", (text) => {
    expect(parseRecords(text)).toMatchObject({ tests: [], problems: [expect.stringContaining("damaged")] });
  });
});

describe("for any tests", () => {
  const name = fc.stringMatching(/^[\w<>&"'#\\é][\w<>&"'#\\é -]{0,12}\w$/).filter((each) => !/ {2}/.test(each));
  const tests = fc.array(fc.record({ name, status: fc.constantFrom("passed", "failed", "skipped") }), { minLength: 1 });
  const FORMATS = {
    junit: [
      (all) => {
        const inner = { passed: "", failed: "<failure/>", skipped: "<skipped/>" };
        const escaped = (text) => text.replace(/[<>&"]/g, (char) => `&#${char.charCodeAt(0)};`);
        return `<testsuite>${all.map((each) => `<testcase name="${escaped(each.name)}">${inner[each.status]}</testcase>`).join("")}</testsuite>`;
      },
      (text) => parseJunit(text, "out"),
    ],
    tap: [
      (all) => {
        const point = ({ name, status }, at) =>
          `${status === "failed" ? "not " : ""}ok ${at + 1} - ${name.replace(/[\\#]/g, "\\$&")}${status === "skipped" ? " # SKIP" : ""}\n`;
        return `${all.map(point).join("")}1..${all.length}`;
      },
      (text) => parseTap(text, "out"),
    ],
    records: [(all) => lines({ begin: "jest" }, ...all, { end: true }).trimEnd(), parseRecords],
  };

  describe.each(Object.entries(FORMATS))("%s", (_, [write, parse]) => {
    test("gives back what was written", async () => {
      await fc.assert(
        fc.property(tests, (all) => {
          expect(merge([parse(write(all))])).toMatchObject({
            tests: all.map((each) => ({ ...each })),
            reportProblems: [],
          });
        }),
        SEEDED,
      );
    });

    test("is a problem when cut off anywhere", async () => {
      await fc.assert(
        fc.property(tests, fc.nat(), (all, at) => {
          const text = write(all);
          expect(merge([parse(text.slice(0, at % text.length))]).reportProblems).not.toEqual([]);
        }),
        SEEDED,
      );
    });

    test("stays bounded plain text with unique ids, however it is damaged", async () => {
      const pieces = [
        "\0",
        "\x1b[2J",
        "\ud800",
        "\u202e",
        "\n",
        "\n    ",
        " #2",
        "<",
        '"',
        "&#xD800;",
        "&#99999999;",
        "\\u0000",
        "x".repeat(3000),
      ];
      const edit = fc.tuple(fc.nat(), fc.nat(5), fc.oneof(fc.constantFrom(...pieces), fc.string({ unit: "binary" })));
      await fc.assert(
        fc.property(tests, fc.array(edit, { maxLength: 4 }), (all, edits) => {
          const damage = (text, [at, cut, piece]) =>
            text.slice(0, at % text.length) + piece + text.slice((at % text.length) + cut);
          const {
            tests: found,
            reportProblems,
            runners,
          } = merge([parse(edits.reduce(damage, write([...all, ...all])))]);
          const results = TestResult.array().parse(found ?? []);
          expect(found !== null || reportProblems.length > 0).toBe(true);
          expect(new Set(results.map(({ id }) => id)).size).toBe(results.length);
          for (const text of [...results.flatMap(({ id, name }) => [id, name]), ...reportProblems, ...runners]) {
            expect(text).toMatch(/^[^\p{Cc}\p{Surrogate}\p{Bidi_Control}]{0,1100}$/u);
          }
        }),
        SEEDED,
      );
    });
  });
});

test("long names that differ only at the end keep ids that do not depend on their order", () => {
  const [a, b] = ["a", "b"].map((end) => ({ name: "x".repeat(5000) + end, status: "passed" }));
  const ids = (...tests) => merge([{ runner: "r", tests, problems: [] }]).tests.map(({ id }) => id);
  expect(ids(a, b)).toEqual(ids(b, a).reverse());
});

test("other work goes on while a large report is read", async () => {
  const one = `<testcase name="a"><system-out>${"log line\n".repeat(500)}</system-out></testcase>`;
  const reading = read(`<testsuite>${one.repeat(1000)}</testsuite>`);
  expect(await Promise.race([reading.then(() => "the report"), setImmediate("other work")])).toBe("other work");
  expect((await reading).tests).toHaveLength(1000);
});
