/** Names each skipped test, and with PULLWRIGHT_TEST_NO_SKIPS fails the run for it. */
export default class SummaryReporter {
  onTestRunEnd(modules) {
    const inState = (state) => modules.flatMap((module) => [...module.children.allTests(state)]);
    const [passed, failed, skipped] = ["passed", "failed", "skipped"].map(inState);
    if (!process.argv.includes("-t")) for (const test of skipped) console.log(`Skipped: ${test.fullName}`);
    console.log(`${passed.length} passed, ${failed.length} failed, ${skipped.length} skipped`);
    if (skipped.length > 0 && process.env.PULLWRIGHT_TEST_NO_SKIPS) process.exitCode = 1;
  }
}
