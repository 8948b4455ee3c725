import Report from "./report.cjs";

const STATUS = { pass: "passed", fail: "failed" };

function visit(report, file, task, titles) {
  const { state, duration: ms, errors = [] } = task.result ?? {};
  if (!task.tasks) {
    const line = task.location?.line;
    const error = state === "fail" ? errors[0] : undefined;
    report.test(file, titles, STATUS[state] ?? "skipped", { ms, line, error });
  } else if (errors.length && !titles.length && !task.tasks.length) {
    report.test(file, [], "error", { error: errors[0] });
  } else {
    for (const error of errors) report.error(file, titles, error);
    for (const child of task.tasks) visit(report, file, child, [...titles, child.name]);
  }
}

export default class {
  onInit(vitest) {
    this.bail = vitest.config.bail;
  }

  // Vitest 3 and later.
  onTestRunEnd(modules, errors) {
    this.onFinished(modules.map((module) => module.task), errors);
  }

  onFinished(files = [], errors = []) {
    const report = new Report();
    for (const file of files) visit(report, file.filepath, file, []);
    for (const error of errors) report.error(error?.VITEST_TEST_PATH, ["unhandled"], error);
    const failures = report.tests.filter((test) => test.status === "failed").length;
    report.save({ stopped: this.bail > 0 && failures >= this.bail });
  }
}
