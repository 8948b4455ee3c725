"""Judge the patch that is named, and say what a reviewer should look at."""

import sys

import evidence


def summary(packet: evidence.PacketView) -> list[str]:
    lines = [f"{packet.run.status}, {packet.review}"]
    for record in packet.records:
        if not record.passed:
            lines += [f"{found.rule}: {found.path or record.name}" for found in record.findings]
    return lines


def main(patch: str) -> int:
    try:
        packet = evidence.try_change(scope=["src/**"], proofs=["pytest -q"], patch=patch)
    except evidence.EvidenceError as error:
        print(error.problem, error.mend, file=sys.stderr)
        return 2
    print("\n".join(summary(packet)))
    return 0 if packet.run.status == "passed" else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
