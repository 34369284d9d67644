import json

import pytest

from lightgntk_core.evaluators.registry import EVALUATORS
from lightgntk_core.methods.registry import METHODS
from lightgntk_core.methods.selection import herding
from lightgntk_core.version import STAGE_VERSIONS
from tests.golden.cases import CASES, DATASETS, FILE, changed, outcome, unexplained

RECORDED = json.loads(FILE.read_text())
ADVICE = "Raise the version of the stage that changed, and run `python -m tests.golden.cases`."


@pytest.mark.parametrize("level", [*DATASETS, None])
def test_picks_and_scores_are_as_recorded(level):
    """The cases of one level share a cache. Continual ones have no level."""
    names = [name for name, case in CASES.items() if case.get("level") == level]
    changes = {name: changed(outcome(CASES[name]), RECORDED["results"][name]) for name in names}
    assert names and not {name: parts for name, parts in changes.items() if parts}, ADVICE


def test_the_record_is_of_these_versions_and_of_every_method_and_evaluator():
    assert RECORDED["versions"] == STAGE_VERSIONS, ADVICE
    assert {case["method"] for case in CASES.values()} == set(METHODS)
    unstable = {"gat", "gine", "gnn"}  # Training these magnifies a processor's rounding.
    assert {case.get("evaluator") for case in CASES.values()} >= set(EVALUATORS) - unstable


def test_a_change_is_caught_and_only_an_earlier_stage_explains_it(monkeypatch):
    herd, name = herding.herd, "node herding finetune"
    monkeypatch.setattr(herding, "herd", lambda h, count: herd(h, count).flip(0))
    parts, versions = changed(outcome(CASES[name]), RECORDED["results"][name]), dict(STAGE_VERSIONS)
    assert parts == ["picks"]
    assert unexplained(parts, versions | {"evaluate": 0}) == ["picks"]
    assert unexplained(parts, versions | {"kernel": 0}) == []
