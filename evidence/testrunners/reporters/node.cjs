const path = require("path");
const Report = require("./report.cjs");

// Node only remarks on an error that is thrown once its test has ended.
const LATE = /asynchronous activity after the test ended\. This activity created the error "(.*)"/s;

module.exports = async function* (events) {
  const report = new Report();
  const open = [];
  const stderr = {};
  let passed;
  // Node counts a file with no tests as a test that passed.
  let emptyFiles = 0;
  for await (const { type, data } of events) {
    if (type === "test:start") open[data.nesting] = data.name;
    if (type === "test:stderr" && data.file) {
      const file = path.resolve(data.file);
      stderr[file] = `${stderr[file] ?? ""}${data.message}`.slice(-10000);
    }
    if (type === "test:diagnostic" && !data.nesting && !data.file) {
      passed = /^pass (\d+)$/.exec(data.message)?.[1] ?? passed;
    }
    const late = type === "test:diagnostic" && LATE.exec(data.message);
    if (late) report.error("", ["after a test ended"], late[1]);
    if (type !== "test:pass" && type !== "test:fail") continue;
    const { file, name, nesting, line, details } = data;
    const titles = [...open.slice(0, nesting), name];
    const failure = details.error?.failureType;
    const error = details.error?.cause ?? details.error;
    const excused = [data.skip, data.todo].some((reason) => reason !== undefined && reason !== false);
    const failed = type === "test:fail" && !excused;
    if (!nesting && (name === "<root>" || path.resolve(name) === file)) {
      if (failure === "hookFailed") report.error(file, [], error);
      // Node says only "test failed" of a file that doesn't load.
      else if (failed) report.test(file, [], "error", { error: stderr[file] || error });
      else if (!excused) emptyFiles += 1;
    } else if (details.type === "suite") {
      if (failed && failure !== "subtestsFailed") report.error(file, titles, error);
    } else {
      const status = excused ? "skipped" : failed ? "failed" : "passed";
      const own = failed && failure !== "subtestsFailed" && error;
      report.test(file, titles, status, { ms: details.duration_ms, line, error: own });
    }
    // Node has no option that stops at the first failure.
    if (failed && process.env.EVIDENCE_STOP_EARLY) {
      report.save({ stopped: true });
      process.exit(1);
    }
  }
  report.save({ passed: passed && passed - emptyFiles });
};
