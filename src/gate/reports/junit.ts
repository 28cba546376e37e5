import sax from "sax";
import { messageOf } from "../../domain/errors.ts";
import { inRepository, MAX_TESTS, type Report, type ReportedTest } from "./report.ts";

const MAX_DEPTH = 64;

interface Element {
  tag: string;
  attributes: Record<string, string | undefined>;
  /** For a suite: how many failures had been read when it opened. */
  failuresBefore: number;
}

/** Reads JUnit XML. No entity is ever defined or fetched: a document type ends the reading. */
export function parseJunit(xml: string, source: string): Report {
  const tests: ReportedTest[] = [];
  const open: Element[] = [];
  let current: ReportedTest | undefined;
  let failures = 0;
  let isComplete = false;

  const parser = sax.parser(true, { strictEntities: true });
  parser.ondoctype = () => fail("it has a DOCTYPE, which could define entities");
  parser.onerror = (error) => fail(error.message.split("\n")[0] as string);
  parser.onopentag = ({ name: tag, attributes }) => {
    if (open.length === 0 && !/^testsuites?$/.test(tag)) fail("its root is not <testsuites> or <testsuite>");
    if (open.length === MAX_DEPTH) fail("it is nested too deeply");
    if (tests.length > MAX_TESTS) fail(`it holds more than ${MAX_TESTS} tests`);
    const element = { tag, attributes: attributes as Element["attributes"], failuresBefore: failures };
    if (tag === "testcase") {
      current = testOf(element, open);
      tests.push(current);
    } else if (tag === "failure" || tag === "error") {
      failures++;
      if (current) current.status = "failed";
      else tests.push({ name: open.at(-1)?.attributes.name ?? source, status: "failed", suite: true });
    } else if (tag === "skipped" && current?.status === "passed") current.status = "skipped";
    open.push(element);
  };
  parser.onclosetag = () => {
    const { tag, attributes, failuresBefore } = open.pop() as Element;
    if (tag === "testcase") {
      if (current?.status === "failed") failures++;
      current = undefined;
    }
    const claimsFailure = Number(attributes.failures) > 0 || Number(attributes.errors) > 0;
    if (tag === "testsuite" && claimsFailure && failures === failuresBefore) {
      tests.push({ name: attributes.name ?? source, status: "failed", suite: true });
      failures++;
    }
    isComplete = open.length === 0;
  };

  try {
    parser.write(xml.replace(/&#(x[\da-f]{1,6}|\d{1,7});/gi, allowedReference)).close();
    if (!isComplete) fail("it holds no test suite");
    return { runner: "junit", tests, problems: [] };
  } catch (error) {
    return { runner: "junit", tests, problems: [`${source} cannot be read as JUnit XML: ${messageOf(error)}.`] };
  }
}

function testOf({ attributes }: Element, ancestors: Element[]): ReportedTest {
  const { name = "", classname, status = "" } = attributes;
  const suites = ancestors.filter(({ tag }) => tag === "testsuite").map((suite) => suite.attributes);
  const file = attributes.file ?? suites.findLast((suite) => suite.file)?.file;
  const owner = classname || suites.at(-1)?.name;
  // GoogleTest and CTest put it in an attribute.
  const isSkipped = /^(notrun|disabled|skipped)$/.test(status);
  return {
    name,
    file,
    scope: [...new Set([file && inRepository(file), owner])].filter(Boolean).join(" > "),
    status: /^fail(ed)?$/.test(status) ? "failed" : isSkipped ? "skipped" : "passed",
  };
}

/** Runners copy colour codes and halves of emoji from a test's output into references that XML forbids. */
function allowedReference(reference: string, digits: string): string {
  const code = Number(`0${digits}`);
  const isForbidden = code < 32 || (code >= 0xd800 && code <= 0xdfff) || code === 0xfffe || code === 0xffff;
  return isForbidden ? " " : reference;
}

function fail(reason: string): never {
  throw new Error(reason);
}
