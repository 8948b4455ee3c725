const Report = require("./report.cjs");

module.exports = class {
  onRunComplete(_contexts, run) {
    const report = new Report();
    for (const { testFilePath: file, testResults, testExecError } of run.testResults) {
      for (const test of testResults) {
        const status = ["passed", "failed"].includes(test.status) ? test.status : "skipped";
        report.test(file, [...test.ancestorTitles, test.title], status, {
          ms: test.duration,
          line: test.location?.line,
          error: test.failureMessages[0] && { message: test.failureMessages[0] },
        });
      }
      if (testExecError && testResults.length) {
        report.error(file, [], testExecError.message ? testExecError : testExecError.stack);
      } else if (testExecError) {
        report.test(file, [], "error", { error: testExecError });
      }
    }
    if (run.runExecError) report.error("", [], run.runExecError);
    const stopped = run.wasInterrupted || run.testResults.length < run.numTotalTestSuites;
    report.save({ passed: run.numPassedTests, stopped });
  }
};
