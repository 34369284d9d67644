"""Every method and evaluator, with the levels and options that it supports.

Functions are named, not imported, so that a spec can be checked without loading torch.
"""

from dataclasses import dataclass

ALL_LEVELS, GRAPH, NODE = ("graph", "node", "edge"), ("graph",), ("node",)
KERNEL_OPTIONS = ("kernel", "rounds", "depth", "hops")

# The labels that a method may read.
TRAINING = "training labels"
CHOSE_ON_VALIDATION = "training labels; validation labels to choose settings"
FITTED_VALIDATION = "training and validation labels"


@dataclass(frozen=True)
class Method:
    """`function(problem, **options)` returns a `Distilled`.

    `spectra` lists the spectrum strategies, default first, of a method that reads embeddings.
    With `soft_labels`, a set may be smaller than the number of classes.
    """

    function: str
    about: str
    options: tuple[str, ...] = ()
    spectra: tuple[str, ...] = ()
    levels: tuple[str, ...] = ALL_LEVELS
    evaluator: str = "finetune"
    synthetic: bool = False
    soft_labels: bool = False

    def backbone(self, level: str) -> bool:
        """Whether it is given the pretrained backbone and its embeddings."""
        return bool(self.spectra) or (self.synthetic and level != "node")

    def default_evaluator(self, level: str) -> str:
        return self.evaluator if level in EVALUATORS[self.evaluator].levels else "finetune"


@dataclass(frozen=True)
class Evaluator:
    """`function(trial, **options)` returns an `Evaluation`.

    `backbone` ones start from the pretrained one. `synthetic` lists the levels at which it also
    takes synthetic sets.
    """

    function: str
    about: str
    options: tuple[str, ...] = ()
    levels: tuple[str, ...] = NODE
    backbone: bool = False
    synthetic: tuple[str, ...] = NODE


def _condenser(
    function: str, about: str, options: tuple[str, ...], evaluator: str,
    levels: tuple[str, ...] = NODE, soft_labels: bool = False,
) -> Method:  # fmt: skip
    options = "steps", "lr", *options
    return Method(function, about, options, (), levels, evaluator, True, soft_labels)


_SAMPLED = ("bernoulli", "top", "bottom", "weighted")
_ANY = ("exact", *_SAMPLED)
_RULE = ("gradient", "mc_rounds", "mc_batch")

METHODS = {
    "ridge": Method(
        "ridge:select",
        "Picks the samples whose ridge fit best predicts all the labelled data",
        ("ridge", "use_validation"),
        _ANY,
    ),
    "ridge-synth": _condenser(
        "ridge_synth:synthesise",
        "Ridge's picks, with their features edited to fit better still",
        ("ridge",),
        "finetune",
        GRAPH,
    ),
    "lightgntk": Method(
        "lightgntk:select", "The paper's rule, on a sampled spectrum", _RULE, _SAMPLED
    ),
    "gntk": Method("lightgntk:select", "The paper's rule, on the exact kernel", _RULE, ("exact",)),
    "random": Method("random:select", "Uniform picks from each class"),
    "herding": Method("herding:select", "Picks whose mean tracks their class's mean", (), _ANY),
    "k-center": Method("k_center:select", "Picks that cover their class", (), _ANY),
    "sntk-guided": _condenser(
        "guided:condense", "Synthetic nodes that reproduce a teacher's labels", ("ridge",), "gcn"
    ),
    "sntk": _condenser(
        "sntk:condense",
        "GC-SNTK: synthetic nodes by kernel ridge regression",
        ("ridge", "variant", *KERNEL_OPTIONS),
        "krr",
        soft_labels=True,
    ),
    "gcond": _condenser(
        "gcond:condense", "Synthetic nodes by gradient matching", ("variant", "inner"), "gcn"
    ),
    "doscond": _condenser(
        "doscond:condense",
        "Synthetic samples by one-step gradient matching",
        ("variant",),
        "gcn",
        ALL_LEVELS,
    ),
    "kidd": _condenser(
        "kidd:synthesise",
        "Synthetic graphs by ridge regression with a light GNTK",
        ("ridge",),
        "finetune",
        GRAPH,
    ),
    "whole": Method("whole:select", "The whole training set, for reference"),
}

EVALUATORS = {
    "finetune": Evaluator(
        "finetuning:finetune",
        "A closed-form head, then gentle training of all weights",
        (),
        ALL_LEVELS,
        backbone=True,
        synthetic=ALL_LEVELS,
    ),
    "sft": Evaluator(
        "finetuning:sft",
        "Cross-entropy training from a fresh head",
        (),
        ALL_LEVELS,
        backbone=True,
        synthetic=ALL_LEVELS,
    ),
    "prototype": Evaluator(
        "prototype:nearest",
        "The nearest class prototype",
        ("prototype",),
        ALL_LEVELS,
        backbone=True,
        synthetic=GRAPH,
    ),
    "gin": Evaluator(
        "gin:from_scratch", "A 3-layer GIN, trained from scratch", (), GRAPH, synthetic=GRAPH
    ),
    "gcn": Evaluator("gnn:gcn", "A 2-layer GCN, 256 wide, trained from scratch"),
    "sgc": Evaluator("gnn:sgc", "A linear model on features propagated 2 hops"),
    "appnp": Evaluator("gnn:appnp", "An MLP followed by personalised PageRank"),
    "sage": Evaluator("gnn:sage", "A 2-layer GraphSAGE, 256 wide"),
    "krr": Evaluator("krr:regress", "Kernel ridge regression with the SNTK", KERNEL_OPTIONS),
}


def methods_at(level: str) -> list[str]:
    return [name for name, method in METHODS.items() if level in method.levels]


def evaluators_for(method: str, level: str) -> list[str]:
    synthetic = METHODS[method].synthetic
    return [n for n, e in EVALUATORS.items() if level in (e.synthetic if synthetic else e.levels)]
