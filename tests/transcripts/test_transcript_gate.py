import json

import pytest
from sessions import population, write
from support import on_a_terminal

import evidence


@pytest.fixture
def scanned(tmp_path):
    def scanned(searching, total):
        lines = [{"tool_call_count": 10, "pre_graph_grep": n < searching} for n in range(total)]
        return write(tmp_path / f"{searching}-{total}.jsonl", lines)

    return scanned


def unmet(verdict):
    names = [condition.name for condition in verdict.conditions if not condition.met]
    assert verdict.verdict == ("FAIL" if names else "PASS")
    return names


@pytest.mark.parametrize(
    ("post", "rate", "expected"),
    [
        *(((17, 100), rate, []) for rate in (0.57, 57, "0.57", "57", "57%", " 57.0 %")),
        ((17, 100), "56.999999999999999999%", ["min_drop"]),
        ((17, 100), "0.57%", ["min_drop"]),
        ((18, 100), "57%", ["min_drop"]),
        ((37, 100), "77%", []),
        ((371, 1000), "100%", ["max_rate"]),
        ((0, 30), "40%", []),
        ((0, 29), "40%", ["min_transcripts"]),
        ((0, 0), "90%", ["max_rate", "min_drop", "min_transcripts"]),
    ],
)
def test_the_boundaries_are_exact(scanned, post, rate, expected):
    verdict = evidence.transcripts.compare(scanned(*post), baseline_rate=rate)
    assert unmet(verdict) == expected
    assert verdict.inconclusive == ("min_transcripts" in expected)


def test_a_baseline_file_and_other_thresholds(scanned):
    compare, post = evidence.transcripts.compare, scanned(17, 100)
    assert unmet(compare(post, baseline=scanned(57, 100))) == []
    assert compare(post, baseline=scanned(0, 0)).inconclusive
    limits = {"max_rate": 16, "min_drop": 0.41, "min_transcripts": 101}
    assert unmet(compare(post, baseline=scanned(57, 100), **limits)) == list(limits)


def test_a_near_miss_is_not_rounded_to_its_limit(scanned):
    verdict = evidence.transcripts.compare(scanned(10, 27), baseline_rate=100)
    assert "is 37.04%; it must be at most 37%" in verdict.conditions[0].message


@pytest.mark.parametrize("rate", [1, "1.0", "101", "-5", "nan", "1e9", "0,57", "", True, "5%%"])
def test_unclear_rates_are_refused(scanned, rate):
    with pytest.raises(evidence.InvalidInput, match="--baseline-rate is"):
        evidence.transcripts.compare(scanned(0, 30), baseline_rate=rate)


@pytest.mark.parametrize(("hits", "count"), [(0, 30), (17, 100), (30, 30), (1, 2)])
def test_the_interval_ends_where_the_score_test_rejects(scanned, hits, count):
    rate = evidence.transcripts.compare(scanned(hits, count), baseline_rate=0).post.all
    assert 0 <= rate.low < rate.high <= 1
    for edge in (rate.low, rate.high):
        allowed = 1.959964**2 * edge * (1 - edge) / count
        assert (hits / count - edge) ** 2 == pytest.approx(allowed, abs=1e-6)


def test_lengths(tmp_path):
    lines = [{"tool_call_count": n, "pre_graph_grep": n == 149} for n in (29, 30, 149, 150)]
    post = evidence.transcripts.compare(write(tmp_path / "p", lines), baseline_rate=0).post
    found = [(one.searched_first, one.transcripts) for one in (post.short, post.medium, post.long)]
    assert found == [(0, 1), (1, 2), (0, 1)]


@pytest.mark.parametrize(
    "line",
    [
        b"{",
        b"[]",
        b"\xff",
        b'{"tool_call_count": 10}',
        b'{"tool_call_count": -1, "pre_graph_grep": true}',
        b'{"tool_call_count": 10, "pre_graph_grep": "no"}',
        b'{"tool_call_count": 10, "pre_graph_grep": true, "version": 2}',
    ],
)
def test_a_spoiled_scan_is_refused(scanned, line):
    file = scanned(0, 30)
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert unmet(evidence.transcripts.compare(file, baseline_rate=40)) == []
    file.write_bytes(file.read_bytes() + line)
    with pytest.raises(evidence.InvalidInput, match="--post, line 31"):
        evidence.transcripts.compare(file, baseline_rate=40)


def test_joined_scans_cannot_count_a_transcript_twice(tmp_path):
    population(tmp_path / "all", 0, 15)
    post = tmp_path / "post"
    evidence.transcripts.scan(tmp_path / "all", days=0, output=post)
    assert unmet(evidence.transcripts.compare(post, baseline_rate=90)) == ["min_transcripts"]
    post.write_text(post.read_text() * 2)
    with pytest.raises(evidence.InvalidInput, match="line 16 is the transcript of line 1 again"):
        evidence.transcripts.compare(post, baseline_rate=90)


def test_the_commands(project):
    population(project.root / "all/-home-private", 6, 30, cwd="/home/private")
    scan = ("transcripts", "scan", "all", "--days", 0)
    done = project.evidence(*scan, "--stats")
    assert len(done.stdout.splitlines()) == 30
    assert "6/30 20.0% (9.5% to 37.3%)" in done.stderr
    assert "private" not in done.stdout + done.stderr
    assert project.evidence(*scan, "--count-only", "--output", "post").stdout == "30\n"
    assert (project.root / "post").read_text() == done.stdout
    piped = project.evidence(*scan, "--output", "/dev/stdout", code=2, fresh=True)
    assert "not a file" in piped.stderr
    named = json.loads(project.evidence(*scan, "--json", "--paths").stdout)
    assert named["records"][0]["path"] == "-home-private/00.jsonl"
    compare = ("transcripts", "compare", "--post", "post")
    assert project.evidence(*compare, "--baseline-rate", "60").stdout.startswith("PASS")
    failed = project.evidence(*compare, "--baseline", "post", "--min-transcripts", 31, code=1)
    assert failed.stdout.startswith("FAIL (inconclusive")
    assert failed.stdout.count("UNMET") == 2
    assert "exactly one" in project.evidence(*compare, code=2).stderr


def test_a_terminal_gets_a_progress_bar(tmp_path):
    population(tmp_path, 1, 2)
    code, shown, _ = on_a_terminal(["transcripts", "scan", tmp_path], "stderr")
    assert (code, "MiB of transcripts" in shown) == (0, True)
