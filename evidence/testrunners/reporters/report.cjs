// What the reporters share. `javascript.py` reads the file that `save` writes.
const fs = require("fs");
const path = require("path");
const { inspect, stripVTControlCharacters } = require("util");

const root = process.cwd();
const relative = (file) => (file ? path.relative(root, path.resolve(root, file)) : "");

function describe(error) {
  const message = String(error?.message ?? error ?? "");
  const stack = String(error?.stack ?? "");
  return stripVTControlCharacters(stack.includes(message) ? stack : `${message}\n${stack}`);
}

// An assertion's values, where its message leaves them out: it was given its own, or is cut short.
function values(error) {
  if (error.generatedMessage || !(error.actual !== undefined || error.expected !== undefined)) {
    return "";
  }
  const message = String(error.message);
  // Vitest has made text of them already.
  if (typeof error.diff === "string") {
    const whole = [error.actual, error.expected].every((value) => message.includes(value));
    return whole ? "" : `\n${stripVTControlCharacters(error.diff)}`;
  }
  const [actual, expected] = [error.actual, error.expected].map((value) =>
    inspect(value, { depth: 4, breakLength: Infinity }),
  );
  const whole = message.includes(actual) && message.includes(expected);
  return whole ? "" : `\n(actual: ${actual}, expected: ${expected})`;
}

const withValues = (error) => describe(error).replace(/(?=\n +at )|$/, () => values(error));

class Report {
  tests = [];
  errors = [];

  test(file, titles, status, { ms, line, error } = {}) {
    titles = titles.map(String);
    const message = error ? withValues(error) : "";
    this.tests.push({ file: relative(file), titles, status, ms: ms || 0, line, message });
  }

  // A failure that belongs to no test, such as a hook's.
  error(file, titles, error) {
    const place = [relative(file), ...titles].filter(Boolean).join(" > ");
    this.errors.push([place, describe(error).trim().split("\n")[0]].filter(Boolean).join(": "));
  }

  save(totals) {
    const file = path.join(__dirname, `report-${process.pid}.json`);
    fs.writeFileSync(file, JSON.stringify({ ...this, ...totals }));
  }
}

module.exports = Report;
