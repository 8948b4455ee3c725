"""Fit the weights of `evidence locate`, and print them for ranking/weights.py. Needs numpy."""

import argparse
import json
import sys
from pathlib import Path

from attrs import evolve, frozen

from evidence.api.locate import index_of
from evidence.kinds.locate.query import parse_request
from evidence.kinds.locate.ranking import (
    FITTED,
    SET_FOR_ANCHORS,
    SET_FOR_FILES,
    Index,
    Weights,
    match,
)

try:
    import numpy as np
except ImportError:
    sys.exit("Fitting needs numpy. Install it: pip install numpy")

PENALTY = 0.5
HIGH_SHARE, LOW_SHARE = 0.4, 0.25


@frozen
class Project:
    tree: Path
    index: Index
    cases: list
    file_lists: list
    anchor_lists: list


def load(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("cases", type=Path, help="a folder with NAME.json for each project")
    parser.add_argument("trees", type=Path, help="a folder with each project's source in NAME/")
    options = parser.parse_args()
    files = sorted(options.cases.glob("*.json"))
    if len(files) < 2:
        parser.error(f"{options.cases} lacks the cases of two projects. They are not shipped.")
    for file in files:
        if not (options.trees / file.stem).is_dir():
            parser.error(f"{options.trees / file.stem} is absent. Unpack that project there.")
    return [project(file, options.trees / file.stem) for file in files]


def project(file, tree):
    index = index_of(tree, None)
    cases, files, anchors = json.loads(file.read_bytes()), [], []
    for case in cases:
        matches = match(index.corpus, parse_request(case["request"], index.corpus.vocabulary))
        right = {n: index.files[n] in case["correct_files"] for n in matches.eligible}
        files.append(choices(matches.files, FITTED.files, SET_FOR_FILES, right))
        # Anchors compete only within a file.
        for among in (matches.eligible[n] for n in right if right[n]):
            named = {n: index.anchors[n].name == case.get("correct_anchor") for n in among}
            anchors.append(choices(matches.anchors, FITTED.anchors, SET_FOR_ANCHORS, named))
    return Project(tree, index, cases, files, anchors)


def choices(features, fitted, fixed, right):
    """For each choice: its features, its score from the weights that are set, and if it's right."""
    values = np.array([[features[key].get(n, 0) for key in fitted] for n in right])
    base = np.array([sum(w * features[key].get(n, 0) for key, w in fixed.items()) for n in right])
    return values, base, np.array(list(right.values()))


def solve(keys, lists):
    """The weights under which a softmax over each list best picks a right choice, with L2."""
    weights = np.zeros(len(keys))
    for _ in range(40):
        slope, curve = -PENALTY * weights, PENALTY * np.eye(len(keys))
        for values, base, right in (one for one in lists if one[2].any()):
            odds = np.exp(values @ weights + base)
            guess, wanted = odds / odds.sum(), odds * right / odds[right].sum()
            centred = values - guess @ values
            slope += wanted @ centred
            curve += centred.T * guess @ centred
        weights += np.linalg.solve(curve, slope) / 2
    return {key: round(float(weight), 2) for key, weight in zip(keys, weights, strict=True)}


def fit(projects):
    weights = Weights(
        solve(FITTED.files, [one for p in projects for one in p.file_lists]),
        solve(FITTED.anchors, [one for p in projects for one in p.anchor_lists]),
        high=1,
        medium=1,
    )
    # A quantile holds from one project to the next. A cut at a given precision turns on one case.
    sure = [p.index.rank(case["request"], weights).certainty for p in projects for case in p.cases]
    medium, high = np.quantile(sure, [LOW_SHARE, 1 - HIGH_SHARE]).round(2).tolist()
    return evolve(weights, high=high, medium=medium)


if __name__ == "__main__":
    print(f"FITTED = {fit(load(__doc__))!r}")
