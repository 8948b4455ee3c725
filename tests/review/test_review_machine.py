"""Two clones run, review, promote, retire and merge, against a model that shares no code."""

import shutil
from collections import namedtuple

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)
from reviewing import Reviewing
from teams import baseline_packet, force_decision, force_promotion, force_retirement, make_key

import evidence
from evidence.model.errors import Refused

PEOPLE = {"a1": "a", "a2": "a", "b": "b", "c": "c", "admin": "admin"}
KEYS = st.sampled_from(["b", "a1", "c", "a2", "stranger"])
Fact = namedtuple("Fact", "kind key about said earlier")


class Model:
    """One clone's ledger, as facts that each know all that came before them."""

    def __init__(self):
        self.facts = {}

    def add(self, id, kind, key, about, said=None):
        self.facts[id] = Fact(kind, key, about, said, frozenset(self.facts))

    def counts(self, key, id=None):
        ends = [f for f in self.facts.values() if f[:3] == ("retire", "admin", key)]
        return key in PEOPLE and all(id in end.earlier for end in ends)

    def valid(self, kind):
        return {i: f for i, f in self.facts.items() if f.kind == kind and self.counts(f.key, i)}

    def accepted(self, packet):
        made = {i: f for i, f in self.valid("review").items() if f.about == packet}
        last = [
            fact
            for id, fact in made.items()
            if not any(id in f.earlier and PEOPLE[f.key] == PEOPLE[fact.key] for f in made.values())
        ]
        return {f.said for f in last} == {"accept"} and len({PEOPLE[f.key] for f in last}) >= 2

    def baselines(self):
        """The packets that a baseline may come from."""
        reviews, approved = self.valid("review"), {}
        for id, fact in self.valid("promote").items():
            cited = [reviews[i] for i in fact.said if i in reviews]
            if (
                len({PEOPLE[f.key] for f in cited if (f.about, f.said) == (fact.about, "accept")})
                > 1
            ):
                approved[id] = fact
        followed = set().union(*(fact.earlier for fact in approved.values()))
        return {fact.about for id, fact in approved.items() if id not in followed} or {None}


class Team(RuleBasedStateMachine):
    def __init__(self, folder, keys, first, seen):
        super().__init__()
        self.keys, self.views, self.seen = keys, [first], seen
        self.clones = [(Reviewing(folder / name), Model()) for name in "xy"]
        for site, _ in self.clones:
            prepare(site, keys)
        self.site, self.model = self.clones[0]

    def believed(self):
        try:
            return baseline_packet(self.site)
        except Refused:
            return "refused"

    @initialize(pair=st.sampled_from([("b", "c"), ("a1", "a2"), ("a1", "b"), ("c", "stranger")]))
    def begin(self, pair):
        self.accept_and_promote(pair, "b", False)

    @rule()
    def run(self):
        if self.believed() != "refused":
            self.views.append(self.site.run(key=self.keys["ci"]))

    @rule(key=KEYS, choice=st.sampled_from(["accept", "defer", "reject"]), forced=st.booleans())
    def review(self, key, choice, forced):
        view, path = self.views[-1], self.keys[key]
        if forced or not self.model.counts(key):
            self.model.add(
                force_decision(self.site, path, view, choice), "review", key, view.id, choice
            )
        else:
            id = self.site.review(choice, view.packet, key=path).decision.entry
            self.model.add(id, "review", key, view.id, choice)

    @rule(pair=st.lists(KEYS, min_size=2, max_size=2, unique=True), key=KEYS, forced=st.booleans())
    def accept_and_promote(self, pair, key, forced):
        for reviewer in pair:
            self.review(reviewer, "accept", True)
        self.promote(key, forced)

    @rule(key=KEYS, forced=st.booleans())
    def promote(self, key, forced):
        view, model, now = self.views[-1], self.model, self.believed()
        cited = [id for id, fact in model.facts.items() if fact.kind == "review"]
        if forced:
            id = force_promotion(self.site, self.keys[key], view, cited, needed=2)
            model.add(id, "promote", key, view.id, cited)
            self.seen.add("void" if view.id not in model.baselines() else "forced")
            assert (self.believed() == view.id) == (view.id in model.baselines())
            return
        try:
            result = self.site.promote(view.packet, key=self.keys[key])
        except Refused:
            assert self.believed() == now
            return
        if result.baselines[0].action != "restored":
            assert model.accepted(view.id)
            assert model.counts(key)
            cited = [id for id in cited if model.counts(model.facts[id].key, id)]
            model.add(result.entry, "promote", key, view.id, cited)
            self.seen.add("promoted")
        assert self.believed() == view.id

    @rule(key=st.sampled_from(["b", "a1", "c"]), by=st.sampled_from(["admin", "stranger"]))
    def retire(self, key, by):
        if by == "admin" and key != "a1" and self.model.counts(key):
            rows = evidence.signers.retire(key, key=self.keys[by], project=self.site.root)
            [id] = [row.retirement for row in rows.signers if row.principals == (key,)]
            self.seen.add("retired")
        else:
            id = force_retirement(self.site, self.keys[by], self.keys[key])
        self.model.add(id, "retire", by, key)

    @rule(key=st.sampled_from("bc"), on_a_branch=st.booleans())
    def retire_and_backdate(self, key, on_a_branch):
        self.retire(key, "admin")
        if on_a_branch:
            self.change_clone(merge=False, theirs=False)
        self.accept_and_promote([key, "a1"], "a2", True)
        self.change_clone(merge=True, theirs=True)

    @rule(merge=st.booleans(), theirs=st.booleans())
    def change_clone(self, merge, theirs):
        other, facts = self.site.store, self.model.facts
        self.clones.reverse()
        self.site, self.model = self.clones[0]
        if merge and facts:
            # As git merges, but `allowed_signers` never learns of a retirement.
            for name in ("ledger", "baselines")[: 1 + theirs]:
                if (other / name).exists():
                    shutil.copytree(other / name, self.site.store / name, dirs_exist_ok=True)
            self.model.facts |= facts
            self.seen.add("merged")

    @invariant()
    def no_baseline_moved_without_its_approvals(self):
        assert self.believed() in {"refused", *self.model.baselines()}


def prepare(site, keys):
    site.contract("approvals = 2")
    site.scenarios("a")
    site.allow(("ci", "run", keys["ci"]), *((who, "review", keys[k]) for k, who in PEOPLE.items()))
    return site


def test_no_baseline_moves_without_its_approvals(site, tmp_path, tmp_path_factory):
    keys = {name: make_key(tmp_path / name) for name in (*PEOPLE, "ci", "stranger")}
    first, seen = prepare(site, keys).run(key=keys["ci"]), set()
    run_state_machine_as_test(
        lambda: Team(tmp_path_factory.mktemp("team"), keys, first, seen),
        settings=settings(
            derandomize=True,
            max_examples=6,
            stateful_step_count=12,
            deadline=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        ),
    )
    assert seen >= {"promoted", "forced", "void", "retired", "merged"}
