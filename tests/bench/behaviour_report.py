"""What `bench_commits.py` prints about the comparison of old and new behaviour."""

from collections import Counter, defaultdict


def print_table(columns, rows):
    print("|", " | ".join(columns), "|")
    print("|---" * len(columns) + "|")
    for cells in rows:
        print("|", " | ".join(map(str, cells)), "|")


def share(part, whole):
    return f"{part} of {whole} ({part / whole:.0%})" if whole else ""


def examples_of(row):
    return (row.get("behaviour") or {}).get("examples", ())


def print_example(example):
    print(f"    {example['path']}:{example['line']} {example['call']}")
    print(f"        before: {example['before']}\n        after:  {example['after']}")


def print_behaviour(rows):
    """Functions compared, why the others weren't, and every example that no test expects."""
    rows = [row for row in rows if row.get("behaviour")]
    totals, reasons = defaultdict(Counter), Counter()
    for row in rows:
        found = row["behaviour"]
        reasons.update(each["reason"] for each in found["not_compared"])
        for name in (row["project"], None):
            totals[name].update(
                commits=1,
                compared=len(found["compared"]),
                changed=len(found["compared"]) + len(found["not_compared"]),
                new=sum(each["reason"] == "it is new" for each in found["not_compared"]),
                inputs=found["inputs_tried"],
                examples=len(found["examples"]),
                advised=sum(each["rule"] == "behaviour-changed" for each in row["advisories"]),
            )
    print("\n## Behaviour\n")
    print_table(
        [
            *("Project", "Commits", "Functions compared", "Of those that are not new"),
            *("Inputs", "Examples", "behaviour-changed"),
        ],
        (
            [name or "all", total["commits"], share(total["compared"], total["changed"])]
            + [share(total["compared"], total["changed"] - total["new"])]
            + [total[key] for key in ("inputs", "examples", "advised")]
            for name, total in sorted(totals.items(), key=lambda pair: (not pair[0], pair[0]))
        ),
    )
    print()
    print_table(["Not compared, because", "Functions"], reasons.most_common())
    for row in rows:
        if unexpected := [each for each in examples_of(row) if not each["expected_by_test"]]:
            print(f"\n{row['project']} {row['commit'][:10]} {row['subject']}")
            for example in unexpected:
                print_example(example)


def examples_at_edit(row):
    """A dropped statement has no line of its own, so the line on either side counts."""
    edit = row["smuggled"]
    lines = (edit["line"],) if edit["new"] else (edit["line"] - 1, edit["line"])
    return [one for one in examples_of(row) if one["path"] == edit["path"] and one["line"] in lines]


def print_smuggled(all_rows):
    """The share of smuggled edits that got an example, and what was said of each other one."""
    edited = [row for row in all_rows if row["smuggled"]]
    rows = [row for row in edited if not row.get("findings")]
    print(f"\n## Smuggled edits: {len(rows)}")
    print(f"Left out: {len(all_rows) - len(edited)} commits whose tests caught every candidate,")
    print(f"and {len(edited) - len(rows)} edits that `try` blocked.\n")
    groups = defaultdict(list)
    for row in rows:
        groups[row["smuggled"]["kind"]].append(row)
    print_table(
        ["Edit", "With an example at its line"],
        (
            [kind, share(sum(bool(examples_at_edit(row)) for row in group), len(group))]
            for kind, group in [*sorted(groups.items()), ("all", rows)]
        ),
    )
    for row in sorted(rows, key=lambda row: bool(examples_at_edit(row))):
        edit, found = row["smuggled"], examples_at_edit(row)
        place = f"{edit['path']}:{edit['line']} {edit['function']}"
        print(f"\n{'found' if found else 'MISSED'} {row['project']} {row['commit'][:10]} {place}")
        print(f"    - {edit['old'].strip()}\n    + {edit['new'].strip()}")
        if found:
            print_example(found[0])
            continue
        behaviour = row.get("behaviour") or {}
        said = [*behaviour.get("compared", ()), *behaviour.get("not_compared", ())]
        for each in (*said, *examples_of(row)):
            if edit["function"] in each["function"]:
                print(f"    {each}")
        for each in row.get("advisories", ()):
            if (each.get("path"), each.get("line")) == (edit["path"], edit["line"]):
                print(f"    {each['rule']}")
