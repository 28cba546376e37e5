import assert from "node:assert/strict";
import { test } from "node:test";
import { pageCount } from "../paginate.js";

test("counts full pages", () => {
  assert.equal(pageCount(20, 10), 2);
});

test("counts a last page that is not full", () => {
  assert.equal(pageCount(21, 10), 3);
});
