"""Quick runs of every method and evaluator, and what each gives.

`python -m tests.golden.cases` writes them to results.json. It refuses to change a result unless a
stage that the result depends on has a new version.
"""

import json
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import torch

import lightgntk_core as lg
from lightgntk_core.execution.reopening import distilled_set
from lightgntk_core.version import STAGE_VERSIONS
from lightgntk_core.workspace.runs import Run

FILE = Path(__file__).with_name("results.json")
DATASETS = {"graph": "chembl", "node": "blocks-400", "edge": "blocks-400"}
PRETRAINING = {"graph": 0, "node": 3, "edge": 3}
"""On molecules, whose features have a low rank, pretraining magnifies a processor's rounding."""
SELECTORS = ["ridge", "lightgntk", "gntk", "random", "herding", "k-center", "whole"]
CONDENSERS = {
    "graph": ["ridge-synth", "kidd", "doscond"],
    "node": ["sntk-guided", "sntk", "gcond", "doscond"],
    "edge": ["doscond"],
}
EVALUATORS = {
    "graph": ["prototype", "gin", "forest", "logistic", "mlp"],
    "node": ["sft", "prototype", "gcn", "sgc", "appnp", "sage", "krr", "logistic"],
    "edge": ["prototype", "logistic"],
}
LAST_STAGE = {"picks": "distill", "features": "distill", "scores": "evaluate"}
TOLERANCE = {"features": 1e-3, "scores": 0.3}
"""Another processor rounds differently."""


def _cases():
    for level in DATASETS:
        for method in SELECTORS:
            evaluator = "prototype" if method == "whole" else "finetune"
            yield {"level": level, "method": method, "evaluator": evaluator}
        for method in CONDENSERS[level]:
            yield {"level": level, "method": method, "steps": 3}
        for evaluator in EVALUATORS[level]:
            yield {"level": level, "method": "random", "evaluator": evaluator}
    yield {"level": "graph", "method": "committee", "evaluator": "prototype"}
    for method in ("sntk", "gcond", "doscond"):
        yield {"level": "node", "method": method, "steps": 3, "variant": "xa", "evaluator": "krr"}
    yield {"level": "node", "method": "gntk", "gradient": "loss", "mc_rounds": 2}
    for spectrum in ("top", "weighted"):
        yield {"level": "graph", "method": "herding", "spectrum": spectrum, "p": 0.5}
    for method in ("ridge", "k-center"):
        yield {"continual": "blocks-400", "method": method}
    yield {"continual": "blocks-400", "method": "sntk-guided", "steps": 3}


CASES = {" ".join(map(str, case.values())): case for case in _cases()}


def outcome(case):
    if "continual" in case:
        return _continual(**case)
    level = case["level"]
    brief = {"dataset": DATASETS[level], "per_class": 2, "pretrain_steps": PRETRAINING[level]}
    if case["method"] == "lightgntk" and level != "graph":
        # Random draws follow the features' bits, and those of blocks depend on the processor.
        brief |= {"dataset": "digits", "pretrain_steps": 0, "max_neighbours": 3, "p": 0.9}
    result = lg.run(lg.Spec.where_applicable(brief | case | {"device": "cpu"}))
    [seed] = result.seeds
    found = {"scores": [seed.score, seed.validation]}
    if seed.selected is not None:
        return found | {"picks": seed.selected[:10]}
    x = distilled_set(Run.find(result.run)).tensors()["x"].double()
    return found | {"features": [float(x.abs().mean()), float(x.std())]}


def _continual(continual, **options):
    spec = lg.ContinualSpec(dataset=continual, per_class=2, device="cpu", **options)
    result = lg.run_continual(spec)
    return {"scores": [row.mean("ap") for row in result.rows.values()]}


def changed(found, recorded):
    """The parts of an outcome that are not as recorded."""
    expected = {
        part: pytest.approx(value, abs=TOLERANCE[part]) if part in TOLERANCE else value
        for part, value in recorded.items()
    }
    return [part for part in found if found[part] != expected.get(part)]


def unexplained(parts, versions):
    """The parts whose stages, and all the stages before those, still have these versions."""
    stages = list(STAGE_VERSIONS)
    raised = [index for index, name in enumerate(stages) if STAGE_VERSIONS[name] != versions[name]]
    first_raised = min(raised, default=len(stages))
    return [part for part in parts if stages.index(LAST_STAGE[part]) < first_raised]


def record():
    before = json.loads(FILE.read_text()) if FILE.exists() else {"results": {}}
    results = {name: outcome(case) for name, case in CASES.items()}
    for name in results.keys() & before["results"].keys():
        parts = changed(results[name], before["results"][name])
        if silent := unexplained(parts, before["versions"]):
            sys.exit(f"{name} changed its {', '.join(silent)}. Raise the version of that stage.")
        if parts:
            print(f"{name} changed its {', '.join(parts)}.")
        else:
            results[name] = before["results"][name]
    lines = ",\n".join(f"  {json.dumps(name)}: {json.dumps(r)}" for name, r in results.items())
    FILE.write_text(f'{{"versions": {json.dumps(STAGE_VERSIONS)}, "results": {{\n{lines}\n}}}}\n')


if __name__ == "__main__":
    torch.set_num_threads(1)
    with TemporaryDirectory() as os.environ["LIGHTGNTK_HOME"]:
        record()
