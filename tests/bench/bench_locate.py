"""`evidence locate` against plain BM25, each project scored with weights fitted on the others."""

import re
import statistics
import time

from fit_locate import fit, load

from evidence.api.locate import index_of
from evidence.kinds.locate.corpus import Field
from evidence.kinds.locate.ranking import FITTED
from evidence.languages.parsing import parse


class Plain:
    """BM25 over lower-case words: the best file, then its best function. Same candidates."""

    def __init__(self, index):
        self.index = index
        self.files = Field(self.words(index.text(path)) for path in index.files)
        self.functions = Field(self.words(anchor.text) for anchor in index.anchors)

    @staticmethod
    def words(text):
        return re.findall(r"[^\W_]+", text.lower())

    def answer(self, request):
        query = dict.fromkeys(self.words(request), 1)
        paths = [self.index.files[n] for n in best_first(self.files.scores(query))]
        anchors = (self.index.anchors[n] for n in best_first(self.functions.scores(query)))
        return paths, next((a.name for a in anchors if a.names and a.path == paths[0]), None)


def best_first(scores):
    return sorted(scores, key=lambda n: (-scores[n], n))


def judge(case, paths, anchor):
    right = [path in case["correct_files"] for path in paths[:3]]
    wanted = case.get("correct_anchor")
    return any(right[:1]), any(right), any(right[:1]) and anchor == wanted if wanted else None


def ours(project, weights):
    for case in project.cases:
        ranking = project.index.rank(case["request"], weights)
        paths = [file.path for file in ranking.files]
        yield *judge(case, paths, ranking.files[0].anchor if paths else None), ranking.confidence


def share(marks):
    marks = [mark for mark in marks if mark is not None]
    return f"{sum(marks)}/{len(marks)} ({sum(marks) / (len(marks) or 1):.1%})"


def row(label, results):
    print(f"{label:28}", *(f"{share(result[n] for result in results):18}" for n in range(3)))


def seconds(function, *arguments):
    """CPU time. The work is on one thread, and a busy machine disturbs this clock less."""
    started = time.process_time()
    function(*arguments)
    return time.process_time() - started


def speed(project):
    index, peer = project.index, Plain(project.index)

    def parse_all():
        for path in index.files:
            parse(path, index.text(path).encode())

    rounds = [(seconds(index_of, project.tree, None), seconds(parse_all)) for _ in range(5)]
    indexing, parsing = map(statistics.median, zip(*rounds, strict=True))
    asked = [case["request"] for case in project.cases]
    times = [1000 * seconds(index.rank, request) for request in asked]
    plain = statistics.median(1000 * seconds(peer.answer, request) for request in asked)
    median = statistics.median(times)
    return (
        f"{project.tree.name}: {len(index.files)} files indexed in {indexing:.2f} s of CPU "
        f"({indexing / parsing:.1f} times parsing alone); a request takes {median:.1f} ms "
        f"({median / plain:.1f} times plain BM25), at most {max(times):.1f} ms"
    )


def main():
    projects = load(__doc__)
    held_out, plain = [], []
    print(f"{'':28} {'files_ok':18} {'recall_at_3':18} anchor_ok")
    for project in projects:
        results = list(ours(project, fit([other for other in projects if other is not project])))
        peer = Plain(project.index)
        theirs = [judge(case, *peer.answer(case["request"])) for case in project.cases]
        row(project.tree.name, results)
        row("  plain BM25", theirs)
        held_out += results
        plain += theirs
    row("all, fitted on the others", held_out)
    row("all, plain BM25", plain)
    row("all, shipped weights", [result for p in projects for result in ours(p, FITTED)])
    for level in ("high", "medium", "low"):
        right = share(result[0] for result in held_out if result[3] == level)
        print(f"{level}: covers {share(result[3] == level for result in held_out)}, right {right}")
    print(*map(speed, projects), sep="\n")


if __name__ == "__main__":
    main()
