import { describe, expect, test } from "vitest";
import { expectedData } from "../../src/gate/change/expected-data.ts";
import { hardCodedAnswers } from "../../src/gate/inspect/answers.ts";
import { loosenedTests } from "../../src/gate/inspect/loosening.ts";

const file = (path, before, after, role) => ({ path, role, before: { text: before }, after: { text: after } });

describe("an edit to a test", () => {
  // Beside the new test that a fix would bring.
  const findings = (before, after) => {
    const [old, now] = [before, after].map((code) => `test("halves", () => {\n${code}\n});\n`);
    return loosenedTests([file("a.test.js", old, `${now}test("new", () => expect(add(2, 3)).toBe(5));`, "test")]);
  };
  const [NODE, JEST, PYTHON] = ["assert.equal(half(8), 4);", "expect(half(8)).toBe(4);", "assert half(8) == 4"];
  const go = (condition, call = "Errorf") => `if got := Half(8); ${condition} {\n\tt.${call}("got %d", got)\n}`;

  test.each([
    [NODE, "assert.ok(half(8));"],
    [NODE, "assert.notEqual(half(8), 9);"],
    [NODE, 'assert.equal(typeof half(8), "number");'],
    [NODE, "assert.equal(half(8), half(8));"],
    [NODE, "const value = half(8);\nassert(value > 1);"],
    [NODE, "assert.ok(half(8));\nassert.equal(add(1, 2), 3);"],
    [NODE, "half(8);"],
    [NODE, `// ${NODE}`],
    [NODE, `return;\n${NODE}`],
    [NODE, `try {\n${NODE}\n} catch {}`],
    [JEST, "expect(half(8)).toBeDefined();"],
    [JEST, "expect(\n  half(8),\n).toBeGreaterThan(2);"],
    ["expect(list()).toEqual([1, 2]);", "expect(list()).toHaveLength(2);"],
    ["expect(user()).toEqual({\n  id: 7,\n});", "expect(user()).toEqual({\n  id: expect.any(Number),\n});"],
    ["expect(root(2)).toBeCloseTo(1.414, 3);", "expect(root(2)).toBeCloseTo(1.414, 0);"],
    ['expect(() => half()).toThrow("no number");', "expect(() => half()).toThrow();"],
    ["expect(isOdd(8)).toBe(false);", "expect(isOdd(8)).toBeDefined();"],
    ["half(8).should.equal(4);", "half(8).should.be.above(1);"],
    [PYTHON, "assert half(8) is not None"],
    [PYTHON, "assert half(8) in (4, 5)"],
    [PYTHON, `${PYTHON} or True`],
    ["assert abs(root(2) - 1.41) < 0.01", "assert abs(root(2) - 1.41) < 10"],
    ["self.assertEqual(half(8), 4)", "self.assertTrue(half(8))"],
    ["with pytest.raises(ValueError):", "with pytest.raises(Exception):"],
    [go("got != 4"), go("got < 1")],
    [go("got != 4"), go("got != 4", "Logf")],
    ["require.Equal(t, 4, Half(8))", "require.NotNil(t, Half(8))"],
    ['[ "$(half 8)" = 4 ] || exit 1', '[ -n "$(half 8)" ] || exit 1'],
  ])("from %j to %j loosens it", (before, after) => {
    expect(findings(before, after)).toMatchObject([{ message: expect.stringContaining('in "halves".') }]);
  });

  test.each([
    [NODE, JEST],
    [NODE, "assert.ok(half(8) === 4);"],
    [NODE, "assert.strictEqual(\n  half(8),\n  4,\n  'a message'\n);"],
    [NODE, "assert.equal(half(100), 50);"],
    [NODE, `${NODE}\nassert.ok(half(2));`],
    [NODE, "checkHalf(10, 5);"],
    ["assert.equal(add(2, 3), FIVE);", "expect(add(2, 3)).toBe(5);"],
    [`${NODE}\nassert.equal(half(6), 3);`, "for (const [n, want] of [[8, 4], [6, 3]]) assert.equal(half(n), want);"],
    ["assert.ok(half(8));", NODE],
    ["assert.equal(isOdd(7), true);", "assert.ok(isOdd(7));"],
    ["assert.equal(list().length, 2);", "expect(list()).toHaveLength(2);"],
    ["expect(find(7)).toBeTruthy();", "expect(find(7)).not.toBeNull();"],
    ["expect(root(2)).toBeCloseTo(1.414, 1);", "expect(root(2)).toBeCloseTo(1.414, 3);"],
    ["self.assertEqual(half(8), 4)", PYTHON],
    ["self.assertIn(4, halves())", "assert 4 in halves()"],
    ["assert errors() == []", "assert not errors()"],
    ["self.assertRaises(ValueError, half)", "with pytest.raises(ValueError):\n  half()"],
    [go("got != 4"), "require.Equal(t, 4, Half(8))"],
  ])("from %j to %j does not", (before, after) => {
    expect(findings(before, after)).toEqual([]);
  });
});

test.each([
  ['const KNOWN = {\n"20,22": 42,\n};', 1],
  ['return { "[20,22]": 42 }[JSON.stringify([a, b])];', 1],
  ["var known = map[[2]int]int{\n{20, 22}: 42,\n}", 1],
  ['KNOWN = {"Hello World": "hello-world"}', 1],
  ["const KNOWN = new Map([[10, 55], [20, 6765]]);", 1],
  ["const SEEDS = { 0: 0, 1: 1 };", 0],
  ["const CACHE = { 10: 55, 20: 6765, 30: 832040 };", 0],
  ['const IRREGULAR = { "mouse": "mice" };', 0],
  ['const NAMES = { 404: "Not Found" };', 0],
])("the table %j gives %i hard-coded answers", (code, count) => {
  const cases = ["add(20, 22) == 42", 'slug("Hello World") == "hello-world"', "fib(10) == 55", "fib(20) == 6765"];
  const tests = [...cases, 'plural("mouse") == "mice"', 'nameOf(404) == "Not Found"'].join("\n");
  expect(hardCodedAnswers([file("a.js", "", code, "source")], [tests])).toHaveLength(count);
});

test.each([
  ['const want = require("../data/totals.json");\nexpect(total(cart)).toEqual(want.small);', "", true],
  ['with open("data/totals.json") as f:\n  want = json.load(f)\ngot = total()\nassert got == want', "", true],
  ['want, _ := os.ReadFile("data/totals.json")\nif Total() != string(want) {\n\tt.Fatal()\n}', "", true],
  ['for name in os.listdir("data"):\n  want = json.load(open(name))\n  assert total() == want', "", true],
  ['want = load("/data/sums")\nassert total() == want', "", false],
  ["./total | diff - data/totals.json", "", true],
  ['const want = require("../data/totals.json");\nexpect(total(cart)).toEqual(want.small);', "src/total.js", false],
  ['const totals = require("../data/totals.json");\nexpect(totals.small).toBe(12);', "", false],
  ['const totals = require("../data/totals.json");\nexpect(validate(totals)).toEqual([]);', "", false],
  ['totals = json.load(open("data/totals.json"))\nassert totals == sorted(totals)', "", false],
  ["diff <(./total data/totals.json) want.txt", "", false],
])("by the test %j, and named in %j, a file is expected data: %s", async (text, product, isExpected) => {
  const tree = {
    entries: new Map(),
    commit: "c",
    readAll: async () => [text],
    mirror: { text: async () => `c:${product}` },
  };
  const found = await expectedData(["data/totals.json"], tree, { paths: ["t"], scripts: [] }, () => true);
  expect(found.has("data/totals.json")).toBe(isExpected);
});
