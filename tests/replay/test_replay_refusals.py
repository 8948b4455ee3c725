import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from replaying import cohort, decision, finding, fixture, places, prior, put, replayed, thread

from evidence import InvalidInput
from evidence.kinds.replay.matcher import StaleDecision

VALID = json.dumps(prior()).encode()
PLACES = list(places(prior()))
OBJECTS = ["", "findings.0.", "findings.0.anchor.", "threads.0.", "decisions.0."]
TEXTS = {"file_path": 4096, "body": 16_384}
LIMITS = [(f"{name}.1.{key}", TEXTS[key]) for name in ("findings", "threads") for key in TEXTS]
SPACE = "\t\n\v\f\r \x85\xa0\u1680\u2000\u200a\u2028\u2029\u202f\u205f\u3000"


def refusal(document):
    with pytest.raises(InvalidInput) as caught:
        replayed(document)
    assert not isinstance(caught.value, StaleDecision)
    assert len(str(caught.value)) < 3000
    return str(caught.value)


@pytest.mark.parametrize(
    ("place", "value", "said"),
    [
        *(("schema_version", value, "schema_version") for value in (0, 2, 1.0, True, "1")),
        *(("findings.1.anchor.line", value, "line") for value in (0, -1, 2**63, 7.0, True, "7")),
        *(("findings.1.finding_id", name, "1 to 128") for name in ("", "x" * 129, "é", "b\n", " ")),
        *((f"{place}extra", 1, "unknown key `extra`") for place in OBJECTS),
        *((place, text, "blank") for place, _ in LIMITS for text in ("", SPACE)),
        ("task", "Cohort", "must be one of"),
        ("task", "cohort", "`threads` must be empty"),
        ("findings.1.severity", "nit", "must be one of"),
        ("findings.1.anchoring", "", "must be one of"),
        ("findings.1.anchor.kind", "range", "must be one of"),
        ("findings.1.anchor.side", "right", "must be one of"),
        ("findings.1.anchor", {"kind": "file", "line": 0}, "takes no"),
        ("findings.1.anchor", {"kind": "file", "side": "LEFT"}, "takes no"),
        ("findings.1.body", "\ud800", "lone surrogate"),
        ("findings.1.body", "\udc00\ud800", "lone surrogate"),
        ("findings.1.finding_id", "a", "`a` is used twice"),
        ("threads.1.thread_id", "b", "`b` is used twice"),
        ("threads.1.thread_id", "t", "`t` is used twice"),
        ("threads.1.thread_id", "a/b", "1 to 128"),
        ("threads.1.eligible", 0, "true or false"),
        ("threads.0.eligible", False, "ineligible"),
        ("decisions.0.choice", "missing", "must be one of"),
        ("decisions.0.input_sha256", "A" * 64, "lower-case hex"),
        ("decisions.0.input_sha256", "a" * 63, "lower-case hex"),
        ("decisions.0.right_id", "a", "one id twice"),
        ("decisions.0.right_id", "z", "unknown id `z`"),
        ("decisions.0.left_id", "z", "unknown id `z`"),
        ("decisions.0.left_id", "closed", "thread on the left"),
        ("decisions.0.right_id", "b", "needs a thread on the right"),
        ("decisions", prior()["decisions"] * 2, "already decided"),
        ("decisions", prior()["decisions"] * 10_001, "over 10,000"),
        ("findings", [finding(f"f{n}") for n in range(101)], "over 100"),
        ("threads", [thread(f"t{n}") for n in range(101)], "over 100"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_one_spoiled_value(place, value, said):
    assert said in refusal(put(prior(), place, value))


@pytest.mark.parametrize("place", PLACES)
def test_nothing_may_be_null_of_another_type_or_absent(place):
    assert "is null" in refusal(put(prior(), place, None))
    assert "must be" in refusal(put(prior(), place, 0.5))
    key = place.rpartition(".")[2]
    if not key.isdigit() and key != "anchoring":
        assert key in refusal(put(prior(), place, ...))


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (b"{", b"\xef\xbb\xbf{", "BOM"),
        (VALID, VALID.decode().encode("utf-16"), "BOM"),
        (VALID, b"", "not valid JSON"),
        (VALID, VALID + b"{}", "not valid JSON"),
        *((VALID, root, "not a JSON object") for root in (b"[]", b"3", b"null")),
        (b"Synthetic", b"\xff", "utf-8"),
        (b"Synthetic", b"\xed\xa0\x80", "utf-8"),
        (b"Synthetic", b"\t", "not valid JSON"),
        (b'"line": 7', b'"line": 7, "l\\u0069ne": 7', "the key `line` is repeated"),
        (b"{", b"{" + (b'"\\n' + b"k" * 5000 + b'":1,') * 2, "the key `\\nkkk"),
        (b'"task"', b'"Task"', "Did you mean `task`"),
        (b'"task"', b'"' + b"k" * 4_000_000 + b'"', "unknown key"),
        (b"{", b"{" + b"".join(b'"k%d":1,' % n for n in range(100_000)), "unknown keys"),
        *((b": 7", b": " + n, "whole number") for n in (b"NaN", b"-Infinity", b"7e0", b"1e999")),
        (b": 7", b": -0", "`line` from 1"),
        (b": 7", b": " + b"9" * 4_000_000, "over 40 digits"),
        (b": 7", b": " + b"[" * 2_000_000, "not valid JSON"),
        (b": 7", b": " + b"[" * 500 + b"]" * 500, "is a list"),
        (b": 7", b": " + b'{"a":' * 500 + b"1" + b"}" * 500, "nested too deeply"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_spoiled_bytes(old, new, said):
    assert said in refusal(VALID.replace(old, new, 1))


def test_a_reversed_pair_is_the_same_pair_only_in_a_cohort():
    twice, turned = cohort(), prior()
    twice["decisions"].append({**twice["decisions"][0], "left_id": "b", "right_id": "a"})
    turned["decisions"][0].update(left_id="t", right_id="a")
    assert "already decided" in refusal(twice)
    assert "thread on the left" in refusal(turned)


@pytest.mark.parametrize(("place", "limit"), LIMITS)
def test_text_is_limited_in_bytes(place, limit):
    for text in ("é" * (limit // 2), "\x1c", "\x1f", "\u200b", "\0"):
        assert replayed(put(prior(), place, text)).status == "unresolved"
    assert f"over {limit:,} bytes" in refusal(put(prior(), place, "é" * (limit // 2) + "x"))


def test_a_fixture_at_every_limit_is_accepted():
    last = {"kind": "line", "side": "LEFT", "line": 2**63 - 1}
    findings = [finding(f"{n:0128}", anchor=last) for n in range(100)]
    threads = [thread(f"t{n}") for n in range(100)]
    made = [decision(left, right, "same") for left in findings for right in threads]
    data = json.dumps(fixture(findings, made, threads)).encode().ljust(4_194_304)
    assert len(replayed(data).associations) == 10_000
    assert "limit of 4 MiB" in refusal(data + b" ")


VALUES = st.recursive(
    st.one_of(st.none(), st.booleans(), st.integers(), st.floats(), st.text(max_size=5))
    | st.sampled_from(["a", "b", "t", "closed", "same", "error", "cohort", "file", "\udc80"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=4,
)


@settings(derandomize=True, database=None, deadline=None, max_examples=400)
@given(st.sampled_from([cohort, prior]), st.data())
def test_a_mutated_fixture_is_refused_or_replayed_whole(make, data):
    place = data.draw(st.sampled_from(list(places(make()))))
    text = json.dumps(put(make(), place, data.draw(VALUES | st.just(...)))).encode()
    if data.draw(st.booleans()):
        at = data.draw(st.integers(0, len(text)))
        text = text[:at] + data.draw(st.binary(max_size=3)) + text[at + 1 :]
    try:
        result = json.loads(replayed(text).to_bytes())
    except InvalidInput as error:
        assert error.problem.startswith("f.json")
    else:
        assert result["findings"] == json.loads(text)["findings"]
        assert result["threads"] == json.loads(text)["threads"]
