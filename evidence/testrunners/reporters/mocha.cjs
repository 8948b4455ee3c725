const Report = require("./report.cjs");

// Mocha takes one reporter, so this one extends its usual one.
const program = require("fs").realpathSync(process.argv[1]);
const mocha = require("module").createRequire(program)("mocha");
const { Spec } = (mocha.default ?? mocha).reporters;

module.exports = class extends Spec {
  constructor(runner, options) {
    super(runner, options);
    const report = new Report();
    const add = (test, status, error) =>
      report.test(test.file, test.titlePath(), status, { ms: test.duration, error });
    runner.on("pass", (test) => add(test, "passed"));
    runner.on("pending", (test) => add(test, "skipped"));
    // First, since the usual reporter turns an assertion's values into text.
    runner.prependListener("fail", (test, error) => {
      if (test.type === "test") return add(test, "failed", error);
      // A hook's title ends with that of a test beside it, which any new test can change.
      const hook = test.title.replace(/ (for|in) ".*"$/s, "");
      report.error(test.file, [...(test.parent?.titlePath() ?? []), hook], error);
    });
    // An error can still be thrown after the last test.
    runner.once("end", () =>
      process.once("exit", () => {
        const { passes, failures } = runner.stats;
        report.save({ passed: passes, stopped: Boolean(options.bail && failures) });
      }),
    );
    process.on("uncaughtExceptionMonitor", (error) => {
      if (runner.stats.end) report.error("", ["after the last test"], error);
    });
  }
};
