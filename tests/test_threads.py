"""Other tests take one core each. A user's run takes them all, and must work as well."""

import json
import os
import subprocess

import pytest
import torch

import lightgntk_core as lg
from benchmarks.driving import COMMAND
from tests.helpers import switched

SPECS = {
    "committee": {"dataset": "motifs-1500"},
    "spectra": {"dataset": "motifs-600", "method": "ridge", "spectrum": "top", "p": 0.5},
    "nodes": {"dataset": "blocks-3000", "pretrain_steps": 10},
    "condensed": {"dataset": "blocks-3000", "method": "sntk-guided", "evaluator": "sgc"},
    "links": {"dataset": "digits", "level": "edge", "pretrain_steps": 10},
}
"""Each is large enough for torch to split its work."""


@pytest.mark.parametrize("name", SPECS)
def test_several_threads_repeat_their_result_and_score_as_one_does(name, home, monkeypatch):
    def seed_with(threads, folder):
        monkeypatch.setenv("LIGHTGNTK_CACHE", str(home / folder))
        with switched(torch.set_num_threads, threads, 1):
            [seed] = lg.run(lg.Spec(**SPECS[name])).seeds
        return seed.score, seed.selected

    one, first, second = seed_with(1, "one"), seed_with(2, "first"), seed_with(2, "second")
    assert first == second
    assert first[0] == pytest.approx(one[0], abs=6) and first[0] > 60


def test_the_command_line_works_with_no_limit_on_its_threads():
    environment = {name: value for name, value in os.environ.items() if "NUM_THREADS" not in name}
    words = "run", "--dataset", "motifs-1500", "--json"
    assert json.loads(subprocess.check_output([*COMMAND, *words], env=environment))["mean"] > 80
