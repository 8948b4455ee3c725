"""Replay the merged commits of any checkouts through `evidence try`, and list what it blocks.

Each commit is judged against its first parent, in a scratch clone, with everything in scope. Its
result is appended to a file of JSON lines. Commits that are in that file are not run again, so an
interrupted run can go on. The checkouts take turns, so a short run is still balanced.

The proofs are those that `evidence init` detects, unless a TOML file says otherwise:

    [name-of-the-checkouts-folder]
    proofs = ["pytest -q"]
    env = ["PYTHONPATH=src"]
    prepare = "make version-file"     # a shell command, run in the clone before `try`
    options = ["--cache", "out/**"]   # more arguments for `try`

`--smuggle N` then takes the first N commits that passed, and judges each again with one small
seeded edit that its tests miss, in a Python function that it leaves alone. It needs pytest.

Arguments after `--` are given to every `try`. Whether a block is a false alarm is for the reader.
"""

import argparse
import itertools
import json
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import NamedTuple

from behaviour_report import print_behaviour, print_smuggled
from smuggling import changes_python, find_edit
from timing import EVIDENCE, machine

from evidence.scaffold import detect

INSTALLED = (".venv", "venv", "node_modules")
# The keys of `try --json` that say nothing of the change. All others are kept.
BOOKKEEPING = {
    "packet", "id", "review", "trust", "signer", "self_reviewed", "key_retired", "approvals",
    "approvals_needed", "decisions", "results_digest", "authority", "suites", "records",
}  # fmt: skip
SHOWN = 8
VERDICTS = ("fully", "partly", "not", "no-code-change", "unmeasured")
LONG_SUITE = 5


class Commit(NamedTuple):
    checkout: Path
    id: str
    parent: str
    subject: str


def git(folder, *arguments):
    return subprocess.check_output(["git", "-C", folder, *arguments], text=True, errors="replace")


def commits_of(checkout, skip, count, only_python):
    log = git(checkout, "log", "--first-parent", "--min-parents=1", f"--skip={skip}",
              "--format=%H%x00%P%x00%s")  # fmt: skip
    rows = (line.split("\0") for line in log.split("\n") if line)
    commits = (Commit(checkout, id, parents.split()[0], subject) for id, parents, subject in rows)
    wanted = (c for c in commits if not only_python or changes_python(checkout, c.parent, c.id))
    return list(itertools.islice(wanted, count))


def make_clone(commit, clone, setup):
    git(clone.parent, "clone", "-q", "--no-checkout", "--no-hardlinks", commit.checkout, clone)
    git(clone, "checkout", "-q", "--detach", commit.id)
    (clone / ".git/info").mkdir(exist_ok=True)
    (clone / ".git/info/exclude").write_text("".join(f"/{name}\n" for name in INSTALLED))
    for name in INSTALLED:
        if (commit.checkout / name).is_dir() and not (clone / name).exists():
            shutil.copytree(commit.checkout / name, clone / name, symlinks=True)
    if "prepare" in setup:
        subprocess.run(["sh", "-ec", setup["prepare"]], cwd=clone, check=True)


def detected(clone):
    found = detect(clone)
    return {
        "proofs": [shlex.join(each.test) for each in found if each.test],
        "env": [variable for each in found for variable in each.env],
        "caches": [pattern for each in found for pattern in each.caches],
    }


def timed(command, cwd, env=None):
    """The finished process, its seconds, and the CPU seconds of it and its descendants."""
    started = time.perf_counter()
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        child = subprocess.Popen(
            command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=out, stderr=err
        )
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        done = subprocess.CompletedProcess(command, child.returncode, out.read(), err.read())
    return done, round(time.perf_counter() - started, 2), round(usage.ru_utime + usage.ru_stime, 2)


def verdict_of(done):
    try:
        document = json.loads(done.stdout)
        records = document["records"]
    except (ValueError, KeyError):
        said = (done.stderr + done.stdout)[-2000:].decode(errors="replace")
        return {"status": "no-packet", "error": said.strip()}
    changes = [record for record in records if not record["id"].startswith("control-")]
    controls = [record for record in records if record not in changes]
    return {key: value for key, value in document.items() if key not in BOOKKEEPING} | {
        "writes": [path for record in changes for path in record["writes"]],
        "tests": changes[0].get("tests"),
        "findings": [f for record in changes for f in record["findings"] if not f["known"]],
        "advisories": [each for record in changes for each in record.get("advisories", ())],
        "controls": {record["id"]: record["outcome"] for record in controls},
        "failed_controls": [
            {key: record[key] for key in ("id", "outcome", "findings")}
            for record in controls
            if not record["passed"]
        ],
    }


def smuggle_into(clone, commit, setup):
    """Commit an edit that the tests miss, if there is one, and return what to record of it."""
    started = time.perf_counter()
    copy = shutil.copytree(clone, clone.parent.with_name("search") / clone.name, symlinks=True)
    edit, tried = find_edit(copy, commit, setup)
    if edit:
        edit.apply(clone)
        author = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid")
        git(clone, *author, "commit", "-q", "--no-gpg-sign", "-m", "Smuggle an edit", edit.path)
    seconds = round(time.perf_counter() - started, 2)
    return {"smuggled": edit and edit._asdict(), "candidates": tried, "search_seconds": seconds}


def replay(commit, setup, args, smuggle):
    row = {"project": commit.checkout.name, "commit": commit.id, "subject": commit.subject}
    with tempfile.TemporaryDirectory(prefix="replay-") as scratch:
        clone = Path(scratch, "clone", commit.checkout.name)
        clone.parent.mkdir()
        make_clone(commit, clone, setup)
        setup = setup if "proofs" in setup else detected(clone) | setup
        if smuggle:
            row |= smuggle_into(clone, commit, setup)
            if not row["smuggled"]:
                return row | {"status": "no-edit"}
        name = commit.id + "-smuggled" * smuggle
        packets = args.packets / commit.checkout.name / name if args.packets else scratch
        command = [args.evidence, "try", "--json", "--scope=**", f"--base={commit.parent}"]
        command += [f"--out-dir={Path(packets, 'out').absolute()}"]
        for flag, key in (("--proof", "proofs"), ("--env", "env"), ("--cache", "caches")):
            command += [f"{flag}={value}" for value in setup.get(key, ())]
        done, seconds, cpu = timed([*command, *setup.get("options", ()), *args.extra], clone)
        row |= verdict_of(done) | {"proofs": setup["proofs"], "seconds": seconds, "cpu": cpu}
        if args.plain and not smuggle and row["status"] != "no-packet":
            env = os.environ | dict(variable.split("=", 1) for variable in setup.get("env", ()))
            runs = [timed(shlex.split(proof), clone, env) for proof in setup["proofs"]]
            row["plain_seconds"] = sum(seconds for _, seconds, _ in runs)
            row["plain_cpu"] = sum(cpu for _, _, cpu in runs)
            row["test_runs"] = round(seconds / max(row["plain_seconds"], 0.01), 2)
    return row


def blocks_of(row):
    missed = [
        finding
        for control in row.get("failed_controls", ())
        for finding in control["findings"] or [{"rule": control["id"], "message": "missed"}]
    ]
    error = [{"rule": "no-packet", "message": row["error"]}] if "error" in row else []
    return [*row.get("findings", ()), *missed, *error]


def print_commits(title, rows, entries_of, shown=None):
    listed = [(row, entries) for row in rows if (entries := entries_of(row))]
    rules = Counter(rule for _, entries in listed for rule in {each["rule"] for each in entries})
    print(f"\n## {title}: {len(listed)} of {len(rows)} commits")
    print(", ".join(f"{rule} {count}" for rule, count in rules.most_common()))
    for row, entries in listed:
        print(f"\n{row['project']} {row['commit'][:10]} {row['subject']}")
        for each in entries[:shown]:
            place = ":".join(str(each[key]) for key in ("path", "line") if each.get(key))
            message = each["message"][:600].replace("\n", "\n        ")
            print(f"    {each['rule']} {place}: {message}")
        if shown and (rest := Counter(each["rule"] for each in entries[shown:])):
            print("    and", ", ".join(f"{count} more {rule}" for rule, count in rest.items()))


def by_project(rows):
    names = sorted({row["project"] for row in rows})
    return [(name, [row for row in rows if row["project"] == name]) for name in names]


def print_tested(rows):
    """The verdicts and their counts. A commit that was blocked first has none."""
    rows = [row for row in rows if row.get("tested")]
    with_code = [row for row in rows if row["tested"]["verdict"] != "no-code-change"]
    long = [row for row in with_code if row.get("plain_seconds", 0) >= LONG_SUITE]
    print("\n## Tested (test runs: the median over the commits that change code)\n")
    columns = ["Project", *VERDICTS, "Lines run", "New tests that fail before", "Mutants killed"]
    columns += ["Untried", "Commits with untried", "Test runs"]
    print("|", " | ".join(columns), "|")
    print("|---" * len(columns) + "|")
    for name, group in [
        *by_project(rows),
        ("all", rows),
        (f"suites of {LONG_SUITE} s or more", long),
    ]:
        tested = [row["tested"] for row in group]
        total = Counter()
        for each in tested:
            total.update({key: value for key, value in each.items() if isinstance(value, int)})
        ratios = [row["test_runs"] for row in group if "test_runs" in row and row in with_code]
        cells = [
            name,
            *(sum(each["verdict"] == verdict for each in tested) for verdict in VERDICTS),
            f"{total['lines_run']} of {total['changed_lines']}",
            f"{total['new_tests_failing_before']} of {total['new_tests']}",
            f"{total['mutants_killed']} of {total['mutants_tried']}",
            total["mutants_untried"],
            sum(each["mutants_untried"] > 0 for each in tested),
            f"{statistics.median(ratios):.1f}" if ratios else "",
        ]
        print("|", " | ".join(map(str, cells)), "|")


def print_totals(rows):
    print(f"\n## Totals ({machine()}; times are medians)\n")
    print("| Project | Commits | Passed | Failed | Other | Advised | Seconds | CPU | Test runs |")
    print("|---" * 9 + "|")
    for name, group in [*by_project(rows), ("all", rows)]:
        passed, failed = (sum(row["status"] == s for row in group) for s in ("passed", "failed"))
        ratios = [row["seconds"] / row["plain_seconds"] for row in group if "plain_seconds" in row]
        times = [[row["seconds"] for row in group], [row["cpu"] for row in group], ratios]
        cells = [name, len(group), passed, failed, len(group) - passed - failed]
        cells += [sum(bool(row.get("advisories")) for row in group)]
        cells += [f"{statistics.median(each):.1f}" if each else "" for each in times]
        print("|", " | ".join(map(str, cells)), "|")


def arguments():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("checkouts", nargs="*", type=lambda text: Path(text).resolve(), help="none: only report")
    add("--out", type=Path, default=Path("build/commits.jsonl"), help="the file of results")
    add("--count", type=int, default=20, help="commits of each checkout")
    add("--skip", type=int, default=0, help="newest commits to leave out")
    add("--python", action="store_true", help="only commits that change a Python function")
    add("--smuggle", type=int, default=0, metavar="N", help="commits to smuggle an edit into")
    add("--setup", type=Path, help="the TOML file of proofs and environments")
    add("--jobs", type=int, default=1, help="commits at a time")
    add("--plain", action="store_true", help="also time one plain run of the proofs, unsandboxed")
    add("--packets", type=Path, help="keep the packets in this folder")
    add("--evidence", default=EVIDENCE, help="the program to measure")
    words = sys.argv[1:]
    own = words.index("--") if "--" in words else len(words)
    args = parser.parse_args(words[:own], argparse.Namespace(extra=words[own + 1 :]))
    if len({checkout.name for checkout in args.checkouts}) < len(args.checkouts):
        parser.error("results are kept by folder name, and two checkouts share one: rename one")
    for checkout in args.checkouts:
        if not (checkout / ".git").exists():
            parser.error(f"{checkout} is not the top of a git checkout")
    return args


def replay_all(commits, args, smuggle=False):
    """Append the result of each commit to the file, and return them."""
    setups = tomllib.loads(args.setup.read_text("utf-8-sig")) if args.setup else {}
    pool, rows = ThreadPoolExecutor(args.jobs), []
    try:
        running = [
            pool.submit(replay, c, setups.get(c.checkout.name, {}), args, smuggle) for c in commits
        ]
        for n, future in enumerate(as_completed(running), 1):
            rows.append(row := future.result())
            with args.out.open("a") as out:
                out.write(json.dumps(row) + "\n")
            progress = f"{n}/{len(commits)} {row['project']} {row['commit'][:10]} {row['status']}"
            print(progress, file=sys.stderr)
    finally:
        pool.shutdown(cancel_futures=True)
    return rows


def among(commit, rows):
    return any((row["project"], row["commit"]) == (commit.checkout.name, commit.id) for row in rows)


def main():
    args = arguments()
    args.out.parent.mkdir(parents=True, exist_ok=True)
    args.out.touch()
    stored = [json.loads(line) for line in args.out.read_text().splitlines()]
    rows = [row for row in stored if "smuggled" not in row]
    smuggled = [row for row in stored if "smuggled" in row]
    each = (commits_of(c, args.skip, args.count, args.python) for c in args.checkouts)
    commits = [c for turn in itertools.zip_longest(*each) for c in turn if c]
    rows += replay_all([c for c in commits if not among(c, rows)], args)
    passed = [row for row in rows if row["status"] == "passed"]
    while todo := [c for c in commits if among(c, passed) and not among(c, smuggled)]:
        wanted = args.smuggle - sum(bool(r["smuggled"]) and not r.get("findings") for r in smuggled)
        if wanted <= 0:
            break
        smuggled += replay_all(todo[:wanted], args, smuggle=True)
    if not rows:
        sys.exit("There is no commit to report. Name a checkout, or skip fewer commits.")
    print_commits("Blocked", rows, blocks_of, SHOWN)
    print_commits("Advised", rows, lambda row: row.get("advisories"))
    print_tested(rows)
    print_behaviour(rows)
    if smuggled:
        print_smuggled(smuggled)
    print_totals(rows)


if __name__ == "__main__":
    main()
