"""What a constant tells by its looks: whether it is sample data, or a word or number with a use."""

import calendar
import math
import re
from typing import Any

from evidence.kinds.change.tested.special_cased.branches import BranchKey
from evidence.languages.constants import UNKNOWN, leaves

DISTINCTIVE = 4
ROUND = frozenset({10, 11, 12, 13, 24, 60, 90, 100, 127, 180, 255, 256, 360, 1000, 1024, 65535})
_CALENDAR = [name.lower() for name in (*calendar.month_name, *calendar.day_name)]
_WORDS = """yes no on off true false none null nil nan inf infinity auto default all any help
    debug info warn warning error fatal critical trace get post put patch delete head options
    http https ftp json yaml toml xml csv html text north south east west up down left right
    red green blue yellow black white rock paper scissors low medium high add sub mul div
    zero one two three four five six seven eight nine ten admin root guest owner localhost
    gold silver bronze small large standard express premium basic free asc desc y n"""
_VOCABULARY = frozenset((*_CALENDAR, *(name[:3] for name in _CALENDAR), *_WORDS.split()))
_SAMPLE = re.compile(
    r"hello|world|python|^(foo|ba[rz]|test|java|php|apple|banana|alice|bob|geeks?)\b|abc|xyz"
    r"|^[ab]{2,}$|(\w)\2\2|example|program|[a-z]\d+[a-z]+\d",
    re.IGNORECASE,
)
_VERDICT = re.compile(
    r"(not? |in|un)?(yes|no|true|false|valid|equal|even|odd|(im)?possible|accepted|found.*"
    r"|match(ed)?|same|prime|palindrome|present|balanced)\W*",
    re.IGNORECASE,
)


def weight(value: object) -> int:
    """How unlikely it is that code holds this value by chance, from 0 to `DISTINCTIVE`."""
    if value is UNKNOWN or not value or value is True:
        return 0
    if isinstance(value, tuple | dict):
        singles = leaves(value)
        return max(0, min(DISTINCTIVE, sum(map(weight, singles)) + len(singles) - 1))
    if isinstance(value, str):
        if len(value) < 3 or value.startswith("-") or not re.search(r"\w", value):
            return 0 if len(value) < 2 else 1 if len(value) < 4 or value[0] == "-" else 2
        return 2 if is_word(value) and len(value) < 12 else 3 if len(value) < 8 else DISTINCTIVE
    if isinstance(value, int | float | complex):
        return 0 if abs(value) == 1 else 1 if value == 2 else 2 if abs(value) < 100 else 3
    return 0


def is_word(value: object) -> bool:
    """Whether it could be a name, an option or an operator."""
    return isinstance(value, str) and bool(re.fullmatch(r"[-.]*[A-Za-z][\w.+/-]*|\W{1,3}", value))


def is_vocabulary(value: object) -> bool:
    """Whether programs give the word a meaning, so that comparing with it is the feature."""
    return isinstance(value, str) and value.lower() in _VOCABULARY


def is_code(text: str) -> bool:
    """Whether it looks like the code of a country or a currency, or like a media type."""
    return bool(re.fullmatch(r"[A-Z]{3}|[a-z]+/[\w.+-]+", text))


def is_sample(value: object) -> bool:
    """Whether it is the kind of text that people make up for a test."""
    return isinstance(value, str) and bool(
        _SAMPLE.search(value) or (len(value) > 3 and value.isalpha() and value == value[::-1])
    )


def is_verdict(answer: object) -> bool:
    return isinstance(answer, bool) or (
        isinstance(answer, str) and bool(_VERDICT.fullmatch(answer))
    )


def is_label(answer: object) -> bool:
    """Whether the answer names something, as a table's values do, and isn't worked out."""
    return (
        isinstance(answer, str)
        and bool(re.fullmatch(r"\d?[A-Za-z][A-Za-z_' -]+", answer))
        and not (is_verdict(answer) or re.fullmatch("[IVXLCDM]+", answer))
    )


def follows_from(answer: object, texts: list[str]) -> bool:
    """Whether the answer looks worked out from the texts: their letters, or their length."""
    whole = "".join(texts)
    if type(answer) is int:
        return answer == (len(whole) if len(whole) > 1 else ord(whole or "\0")) > 3
    letters = _letters(answer)
    is_text = isinstance(answer, str | tuple | dict) and answer not in texts
    return is_text and bool(letters) and set(re.sub(r"\d", "", letters)) <= set(whole.lower())


def is_made_of(answer: object, inputs: tuple[Any, ...]) -> bool:
    """Whether the answer is a collection of several of the inputs' own, unusual, items."""
    items = leaves(answer) if isinstance(answer, tuple | dict) else []
    telling = {item for item in items if weight(item) > 1 and not is_word(item)}
    return len(telling - ROUND) > 1 and telling <= set(leaves(inputs))


def same(value: Any, answer: Any) -> bool:
    """Whether a value would pass for the answer."""
    if value is UNKNOWN or answer is UNKNOWN:
        return False
    if isinstance(value, float) and isinstance(answer, float):
        return math.isclose(value, answer, rel_tol=1e-3)
    if isinstance(value, tuple) and isinstance(answer, tuple):
        return value == answer or sorted(map(repr, value)) == sorted(map(repr, answer))
    return bool(value == answer or (isinstance(answer, str) and str(value) == answer.strip()))


def has(inputs: tuple[Any, ...], key: BranchKey) -> bool:
    """Whether a test's inputs have what the key asks for."""
    value, singles = key.value, leaves(inputs)
    numbers = [each for each in singles if isinstance(each, int | float)]
    texts = [each for each in singles if isinstance(each, str)]
    sized = [each for each in inputs if isinstance(each, str | tuple | dict)]
    # A program reads its numbers from text, and a function from the fields of a record.
    words = [word for text in texts for word in text.split()]
    if key.part == "hash":
        return True
    if key.part == "range":
        return any(value[0] <= number <= value[1] for number in numbers)
    if key.part == "length":
        return value in map(len, [*sized, *(text.split() for text in texts)])
    if key.part == "piece":
        if isinstance(value, str):
            return any(value.lower() in text.lower() for text in texts)
        groups = (*sized, inputs)
        sums = [sum(n for n in leaves(each) if isinstance(n, int | float)) for each in groups]
        if value in sums or all(leaf in singles or str(leaf) in words for leaf in leaves(value)):
            return True
    if isinstance(value, int | float):
        items = (*inputs, *(item for each in inputs if isinstance(each, tuple) for item in each))
        fields = [v for each in items if isinstance(each, dict) for v in each.values()]
        return value in inputs or value in fields or str(value) in words
    lines = [text for text in texts if "\n" in text]
    read = [part for text in lines for part in (*text.splitlines(), *text.split())]
    if value in inputs or (isinstance(value, str) and value in (*texts, *read)):
        return True
    if isinstance(value, tuple) and len(parts := {str(leaf) for leaf in leaves(value)}) > 1:
        is_set = any(parts == set(map(str, leaves(each))) for each in sized)
        if is_set or (len(words) > len(texts) and parts <= set(words)):
            return True
    # Sorting, joining, `repr` and JSON all keep the letters and digits.
    letters = sorted(_letters(value))
    return bool(letters) and any(letters == sorted(_letters(each)) for each in (*inputs, inputs))


def _letters(value: object) -> str:
    return re.sub(r"[\W_]", "", "".join(map(str, leaves(value)))).lower()
