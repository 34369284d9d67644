"""What must work alike on every device. A case maps a device and a dataset size to its results."""

import io
from copy import deepcopy
from dataclasses import replace
from functools import cache, partial
from unittest.mock import patch

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import nn

import lightgntk_core as lg
from lightgntk_core.evaluators.registry import evaluators_for
from lightgntk_core.execution import devices
from lightgntk_core.graphs.nested import moved, outline
from lightgntk_core.graphs.sparse import Sparse
from lightgntk_core.home import home
from lightgntk_core.kernels import embedding
from lightgntk_core.kernels.sntk import Kernel
from lightgntk_core.methods.registry import methods_at
from lightgntk_core.pipeline.stages import Pipeline
from lightgntk_core.studies.continual.result import KIND
from lightgntk_core.studies.continual.stored import final_memory
from lightgntk_core.tasks.metrics import metric_named
from lightgntk_core.tasks.splits import make_task
from lightgntk_core.tasks.targets import Labels, Numbers
from lightgntk_core.workspace import library, sets
from lightgntk_core.workspace.export import formats
from lightgntk_core.workspace.runs import Run
from tests.helpers import LEVELS, assert_close, pretrained, random_graph, seeded

SMALL = 100
STEM = {"graph": "motifs", "node": "blocks", "edge": "blocks"}
BRIEF = {"per_class": 2, "steps": 2, "pretrain_steps": 2, "max_neighbours": 4}
METHOD_RUNS = [(level, method) for level in LEVELS for method in methods_at(level)]
RACING = [("graph", name) for name in ("gcn", "gat", "gine")]
"""PyG's layers sum in no fixed order on a GPU."""
EVALUATOR_RUNS = [
    (level, name)
    for level in LEVELS
    for name in evaluators_for("random", level)
    if (level, name) not in RACING
]


@cache
def prepared(level, size):
    """A task whose items have names, as imported ones do, and a backbone for it."""
    entry = library.find(f"{STEM[level]}-{size}")
    task = replace(
        make_task(library.read(entry), entry.name, level, 0), ids=(*map(str, range(size)),)
    )
    return task, pretrained(task.visible, 2, seeded())


def spec_for(level, device, size, **options):
    chosen = {"dataset": f"{STEM[level]}-{size}", "level": level, "device": device}
    return lg.Spec.where_applicable(BRIEF | chosen | options)


def pipeline_for(level, device, size, change=lambda task: task, **options):
    """It caches nothing, and has the same backbone on every device."""
    task, backbone = prepared(level, size)
    task = change(task).to(devices.resolve(device))
    pipeline = Pipeline(task, spec_for(level, device, size, **options), 0, cached=False)
    pipeline.backbone = deepcopy(backbone).to(task.device)
    return pipeline


def sparse_and_inductive(task):
    x = Sparse.from_scipy(csr_array(task.graph.x.relu().numpy()))
    return replace(task, graph=replace(task.graph, x=x), inductive=True)


def embedded(level, spectrum, device, size):
    """The limit is lowered so that some samples are decomposed, and others have bands."""
    with patch.object(embedding, "LARGEST_DECOMPOSED", 20):
        h = pipeline_for(level, device, size, spectrum=spectrum, p=0.3, max_neighbours=6).embedded
    return h.train, h.valid


def every_part(device, size):
    """Validation would keep only some of a node's parts."""
    task, backbone = prepared("node", size)
    task = task.to(devices.resolve(device))
    sampling = embedding.Sampling("top", 0.5, 0, max_neighbours=4)
    return embedding.embed(deepcopy(backbone).to(task.device), task.visible, sampling).train


def sntk(device, size):
    graph, kernel = moved(random_graph([size]), devices.resolve(device)), Kernel(rounds=3)
    x = (graph.x[:9] + 1).requires_grad_()
    theta = kernel(kernel.prepare(graph.x, graph.averaging), kernel.prepare(x))
    return theta, torch.autograd.grad(theta.sum(), x)[0]


def suggested(level, goal, device, size):
    name, options = f"{STEM[level]}-{size}", {"label": "", "device": device}
    first = lg.suggest(name, 6, **options)
    results = first.rows.assign(label=np.arange(6) / 7)
    return first.ids, lg.suggest(name, 4, goal=goal, results=results, **options).ids


def metrics(device, size):
    logits = torch.randn(size, 2, generator=torch.Generator().manual_seed(0))
    given = [each.to(devices.resolve(device)) for each in (logits, torch.arange(size) % 2)]
    names = "accuracy", "balanced-accuracy", "roc-auc", "pr-auc", "hits@20"
    return torch.tensor([metric_named(name)(*given) for name in names])


def distilled(level, method, device, size, **options):
    made = pipeline_for(level, device, size, method=method, **options).distill()
    return made.tensors(), made.ids


def evaluated(level, evaluator, device, size, method="random", **options):
    pipeline = pipeline_for(level, device, size, method=method, evaluator=evaluator, **options)
    return scores_of(pipeline.evaluate(pipeline.distill()))


def with_values(labels):
    """What gives a task one number, or three yes/no labels with gaps, in place of its classes."""

    def values(split):
        if not labels:
            return replace(split, y=split.y + split.anchors.sin())
        y = (split.y[:, None] + split.anchors[:, None] // torch.tensor([1, 2, 5])) % 2.0
        return replace(
            split, y=y.masked_fill(split.anchors[:, None] % 7 == torch.arange(3), torch.nan)
        )

    def change(task):
        train, valid, test = map(values, (task.train, task.valid, task.test))
        target = (
            Labels.of(tuple("abc"), "roc-auc", train.y)
            if labels
            else Numbers.of(("a",), "rmse", train.y)
        )
        return replace(task, target=target, train=train, valid=valid, test=test)

    change.__name__ = "labels" if labels else "numbers"
    return change


def scores_of(evaluation):
    return torch.tensor([evaluation.score, evaluation.validation])


def through_landmarks(device, size):
    with (
        patch("lightgntk_core.methods.synthesis.teacher.LANDMARKS", 8),
        patch("lightgntk_core.evaluators.krr.LANDMARKS", 8),
    ):
        return distilled("node", "sntk-guided", device, size), evaluated(
            "node", "krr", device, size
        )


def cached(level, device, size, **changed):
    """A second run reads every stage, with its seconds. A changed one builds on the early ones."""
    specs = (spec_for(level, device, size, **{"p": 0.5} | more) for more in ({}, {}, changed))
    first, second, third = map(lg.run, specs)
    assert first.device == str(devices.resolve(device)) and first.seeds == second.seeds
    assert third.seconds["pretrain"] == first.seconds["pretrain"]
    return torch.tensor(third.scores), sets.restore(Run.find(third.run).set_path(0)).ids


def exported(level, method, device, size):
    made = pipeline_for(level, device, size, method=method).distill()
    written = {suffix: each.write(made) for suffix, each in formats.FORMATS.items()}
    x = torch.from_numpy(np.load(io.BytesIO(written[".npz"]))["x"])
    return x, written[".csv"].count(b"\n"), written[".graphml"].count(b"<node ")


class Neighbours(nn.Linear):
    def forward(self, x, edge_index):
        links = Sparse.from_sorted(*edge_index, x.new_ones(edge_index.shape[1]), (len(x), len(x)))
        return links @ super().forward(x).tanh()


def brought(level, kind, device, size):
    task, _ = prepared(level, size)
    torch.manual_seed(0)
    if kind == "module":
        own = {"backbone": Neighbours(task.graph.x.shape[1], 8)}
    elif kind == "embeddings":
        own = {"embeddings": torch.randn(size, 8).to(devices.resolve(device))}
    else:
        own = {"backbone": lg.pretrain(task, pretrain_steps=2, device=device)}
    made = lg.distill(task, per_class=2, device=device, **own)
    return made.ids, scores_of(lg.evaluate(task, made, device=device, **own))


def continual(method, device, size, **options):
    options |= {"dataset": f"blocks-{size}", "method": method, "per_class": 2}
    result = lg.run_continual(lg.ContinualSpec(**options, classes_per_task=3, device=device))
    scores = torch.tensor([row.mean("ap") for row in result.rows.values()])
    return scores, final_memory(Run.find(result.run, KIND))[1].trace


def memory_moved(device, size):
    """Begun on the CPU, continued on the device, and used on both."""
    first, second = lg.load_tasks(f"blocks-{size}", 3)
    memory, path = lg.Memory(device="cpu", per_class=2), home() / "memory.safetensors"
    home().mkdir(exist_ok=True)
    memory.learn(first)
    memory.save(path)
    memory = lg.Memory.load(path, device)
    memory.learn(second)
    memory.save(path)
    assert memory.predict(first) == lg.Memory.load(path, "cpu").predict(first)
    return torch.tensor(memory.score(second))


def memory_of_graphs(device, size):
    task, _ = prepared("graph", size)
    memory = lg.Memory("herding", device, per_class=2, pretrain_steps=2)
    return memory.learn(task).ids, torch.tensor(memory.score(task))


def _named(*cases):
    words = ([c.func.__name__, *c.args, *map(_word, c.keywords.items())] for c in cases)
    return dict(zip(map("-".join, words), cases, strict=True))


def _word(option):
    return getattr(option[1], "__name__", "{}={}".format(*option))


CONTINUOUS = _named(
    *(partial(embedded, "graph", name) for name in ("exact", "bernoulli", "top", "weighted")),
    *(partial(embedded, "node", name) for name in ("exact", "bottom", "weighted")),
    *(partial(embedded, "edge", name) for name in ("exact", "bernoulli")),
    partial(every_part),
    partial(sntk),
    partial(metrics),
    partial(distilled, "node", "ridge"),
)
"""Cases in which rounding stays small: they have no training, and no ties to break."""
CASES = CONTINUOUS | _named(
    *(partial(distilled, *run) for run in METHOD_RUNS),
    *(partial(distilled, "node", name, variant="xa") for name in ("sntk", "gcond", "doscond")),
    partial(distilled, "node", "gntk", gradient="loss", mc_rounds=2),
    partial(distilled, "node", "sntk-guided", change=sparse_and_inductive),
    *(partial(distilled, "node", "sntk-guided", shape=shape) for shape in ("pairs", "chains")),
    *(partial(evaluated, *run) for run in EVALUATOR_RUNS),
    partial(evaluated, "node", "prototype", prototype="one-hot"),
    partial(evaluated, "node", "krr", method="sntk"),
    partial(evaluated, "node", "finetune", method="sntk"),
    partial(distilled, "graph", "committee", change=with_values(labels=False)),
    partial(evaluated, "graph", "finetune", method="committee", change=with_values(labels=True)),
    partial(evaluated, "node", "finetune", method="ridge", change=with_values(labels=False)),
    partial(evaluated, "node", "krr", change=with_values(labels=True)),
    partial(evaluated, "node", "logistic", change=with_values(labels=True)),
    partial(through_landmarks),
    partial(cached, "node", per_class=1),
    partial(cached, "edge", p=0.3),
    partial(exported, "graph", "random"),
    partial(exported, "node", "sntk"),
    partial(exported, "edge", "random"),
    partial(brought, "graph", "module"),
    partial(brought, "edge", "module"),
    partial(brought, "graph", "embeddings"),
    partial(brought, "node", "saved"),
    partial(continual, "ridge"),
    partial(continual, "sntk", steps=2),
    partial(suggested, "graph", "high"),
    partial(suggested, "node", "learn"),
    partial(memory_moved),
    partial(memory_of_graphs),
)


def assert_agree(found, expected, tolerance):
    """The same structure and plain values, and tensors that are close."""
    ours, theirs = [], []
    assert outline(found, ours) == outline(expected, theirs)
    for one, other in zip(ours, theirs, strict=True):
        assert (one.shape, one.dtype) == (other.shape, other.dtype)
        if one.numel():
            assert_close(one, other, tolerance)
