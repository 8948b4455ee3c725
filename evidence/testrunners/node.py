"""`node --test` and vitest, by their JUnit reporters."""

from collections.abc import Sequence

from evidence.testrunners import junit
from evidence.testrunners.protocol import Ended, Plan, Reading, Request


class NodeJUnit:
    name = "node"

    def recognises(self, argv: Sequence[str]) -> bool:
        return argv[0] == "vitest" or (argv[0] == "node" and "--test" in argv)

    def plan(self, request: Request) -> Plan:
        argv, report = request.argv, f"{request.folder}/junit.xml"
        own = any(w.startswith(("--reporter", "--test-reporter", "--outputFile")) for w in argv)
        if own or request.editable != "anywhere":
            return Plan(argv, reports=False)
        if argv[0] == "vitest":
            return Plan(
                [*argv, "--reporter=default", "--reporter=junit", f"--outputFile.junit={report}"]
            )
        options = ["--test-reporter=tap", "--test-reporter-destination=stdout"]
        options += ["--test-reporter=junit", f"--test-reporter-destination={report}"]
        return Plan([argv[0], *options, *argv[1:]])

    def read(self, request: Request, ended: Ended) -> Reading:
        return junit.read(ended.files["junit.xml"]) if "junit.xml" in ended.files else Reading()
