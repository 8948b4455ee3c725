"""Each step from a first run to a verified second one, on a synthetic scenario of many cases."""

import argparse
import json

import workloads
from timing import EVIDENCE, machine, measure

SUITE = """kind = "command"

[[fixture]]
id = "data"
path = "data"

[[scenario]]
id = "quiz"
command = {command}
cases = {{ {keys} }}
"""
FIELDS = 'id = "name", passed = "ok", score = "score", answer = "text"'
SOURCES = {
    "the answer": (["cat", "answer.json"], f'path = "results", {FIELDS}'),
    "JSON Lines, noisy": (
        ["cp", "rows", "out.jsonl"],
        f'file = "out.jsonl", noisy = true, {FIELDS}',
    ),
    "JUnit": (["cp", "tests", "out.xml"], 'file = "out.xml"'),
}
RUN = "run --isolation copy"
STEPS = (RUN, "review --decision accept", "promote", RUN, "verify")


def write_cases(folder, count, failing):
    rows = [
        {"name": f"quiz/question-{n}", "ok": n >= failing, "score": n / count, "text": f"it is {n}"}
        for n in range(count)
    ]
    tests = "".join(f'<testcase classname="quiz" name="question-{n}"/>' for n in range(count))
    (folder / "answer.json").write_text(json.dumps({"results": rows}))
    (folder / "rows").write_text("\n".join(map(json.dumps, rows)))
    (folder / "tests").write_text(f"<testsuite>{tests}</testsuite>")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=100_000)
    size = parser.parse_args().size
    print(f"{machine()}\n\n| Cases from | run | review | promote | run again | verify |")
    print("|---" * 6 + "|", flush=True)
    for name, (command, keys) in SOURCES.items():
        with workloads.scratch() as root:
            (data := root / "scenarios/quiz/data").mkdir(parents=True)
            suite = SUITE.format(command=json.dumps(command), keys=keys)
            data.with_name("suite.toml").write_text(suite)
            write_cases(data, size, 0)
            costs = []
            for step in STEPS:
                costs.append(measure([EVIDENCE, *step.split()], root))
                # One break makes the second run take the paired test.
                if step == "promote" and "noisy" in name:
                    write_cases(data, size, 1)
            cells = " | ".join(f"{cost.cpu:.1f} s, {cost.mib:.0f} MiB" for cost in costs)
            print(f"| {name} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
