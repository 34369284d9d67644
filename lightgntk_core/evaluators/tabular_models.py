"""Fit scikit-learn's models, and keep each as plain arrays, so that storing it needs no pickle.

A run is scored from those arrays too, so `predict` gives exactly the outputs that were scored.
"""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy import sparse
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.parallel import Parallel, delayed
from torch import Tensor

from lightgntk_core.encoders.tabular import Rows, dense
from lightgntk_core.evaluators.tables import Lesson

Arrays = dict[str, Tensor]
Fit = tuple[Arrays, dict[str, float]]

TREES, ROWS_A_TREE = 100, 8192
CELLS_AT_ONCE = 2**22
CS = (0.01, 0.1, 1.0, 10.0, 100.0)
SPREAD = 4.0
"""Rows are scaled to lie this far from their mean, so that one rate and one range of C suit all."""
HIDDEN, BATCH, ROUNDS, PATIENCE = 128, 128, 40, 5


def fit_forest(lesson: Lesson) -> Fit:
    """Each tree draws its rows by their weights. Weights alone hardly move a fully grown tree."""
    trees: list[Any] = []
    votes = []
    drawn = [lesson.draw(min(len(lesson.y), ROWS_A_TREE)) for _ in range(TREES)]
    seeds = lesson.tables.random.randint(2**31, size=TREES)
    # scikit-learn warns of nearly as many classes as rows.
    with warnings.catch_warnings(action="ignore"):
        threads = Parallel(torch.get_num_threads(), prefer="threads", return_as="generator")
        for tree, shares in threads(map(delayed(partial(_fit_tree, lesson)), drawn, seeds)):
            lesson.progress(len(trees) / TREES)
            trees.append(tree)
            votes.append(shares)
    roots = np.cumsum([0] + [tree.node_count for tree in trees[:-1]])
    children = [
        np.stack([tree.children_left, tree.children_right], 1) + root
        for tree, root in zip(trees, roots, strict=True)
    ]
    leaves = sparse.vstack(votes, format="csr")
    return _tensors(
        roots=roots,
        children=np.concatenate(children).astype(np.int32),
        feature=np.concatenate([tree.feature for tree in trees]).astype(np.int32),
        threshold=np.concatenate([tree.threshold for tree in trees]),
        vote_ptr=leaves.indptr,
        vote_class=leaves.indices,
        vote_share=leaves.data,
    ), {}


def _fit_tree(lesson: Lesson, drawn: np.ndarray, seed: int) -> tuple[Any, sparse.csr_array]:
    """The tree, and the votes [nodes, classes] of its leaves."""
    rows, counts = np.unique(drawn, return_counts=True)
    kind = DecisionTreeRegressor if lesson.is_number else DecisionTreeClassifier
    model = kind(max_features="sqrt", random_state=seed).fit(lesson.x[rows], lesson.y[rows], counts)
    tree, voted = model.tree_, [0] if lesson.is_number else model.classes_
    shares = np.zeros((tree.node_count, max(len(lesson.classes), 1)), np.float32)
    shares[:, voted] = tree.value[:, 0] * (tree.children_left < 0)[:, None]
    return tree, sparse.csr_array(shares)


def apply_forest(arrays: Arrays, x: Rows) -> np.ndarray:
    """The log of each class's votes, or the trees' mean number. A leaf has a negative `feature`."""
    roots, children, feature, threshold = (
        arrays[name].numpy() for name in ("roots", "children", "feature", "threshold")
    )
    parts = tuple(arrays[f"vote_{name}"].numpy() for name in ("share", "class", "ptr"))
    classes = len(arrays["classes"])
    votes = sparse.csr_array(parts, shape=(len(feature), max(classes, 1)))
    step, totals = 1 + CELLS_AT_ONCE // max(x.shape[1], 8 * len(roots), votes.shape[1]), []
    for start in range(0, x.shape[0], step):
        tile = dense(x[start : start + step])
        nodes = np.tile(roots, len(tile))
        moving = np.arange(len(nodes))
        while len(moving := moving[feature[nodes[moving]] >= 0]):
            at = nodes[moving]
            right = tile[moving // len(roots), feature[at]] > threshold[at]
            nodes[moving] = children[at, right.astype(int)]
        starts = np.arange(len(tile) + 1) * len(roots)
        reached = (np.ones(len(nodes), np.float32), nodes, starts)
        totals.append((sparse.csr_array(reached, (len(tile), len(feature))) @ votes).toarray())
    total = np.concatenate(totals)
    return np.log(total + 0.5) if classes else total / len(roots)


def fit_logistic(lesson: Lesson) -> Fit:
    if len(lesson.classes) == 1:
        return _constant(lesson), {}
    x, shift, scale = _standardised(lesson.x)
    model, fits = LogisticRegression(max_iter=200, warm_start=True), {}
    for done, c in enumerate(CS):
        lesson.progress(done / len(CS))
        with warnings.catch_warnings(action="ignore"):  # Validation judges an unfinished fit too.
            model = Ridge(1 / c) if lesson.is_number else model.set_params(C=c)
            model.fit(x, lesson.y, lesson.weights)
        slopes, intercepts = np.atleast_2d(model.coef_).T, np.atleast_1d(model.intercept_)
        fits[c] = _layers(lesson, [slopes], [intercepts], shift, scale)
    best = max(fits, key=lambda c: lesson.validate(apply_layers(fits[c], lesson.tables.valid)))
    return fits[best], {"C": best}


def fit_mlp(lesson: Lesson) -> Fit:
    if len(lesson.classes) == 1:
        return _constant(lesson), {}
    x, shift, scale = _standardised(lesson.x)
    known = {} if lesson.is_number else {"classes": np.unique(lesson.y)}
    model = (MLPRegressor if lesson.is_number else MLPClassifier)(
        hidden_layer_sizes=[HIDDEN],
        alpha=0.01,
        batch_size=BATCH,
        learning_rate_init=3e-3,
        random_state=lesson.tables.random,
    )
    steps = min(max(4, len(lesson.y) // BATCH), 64)
    best_score, best_round, best = -np.inf, 0, {}
    for done in range(1, ROUNDS + 1):
        lesson.progress(done / ROUNDS)
        rows = lesson.draw(steps * BATCH)
        with warnings.catch_warnings(action="ignore"):
            warnings.filterwarnings("error", "Training interrupted")  # It swallows Ctrl-C.
            try:
                model.partial_fit(x[rows], lesson.y[rows], **known)
            except UserWarning:
                raise KeyboardInterrupt from None
        arrays = _layers(lesson, model.coefs_, model.intercepts_, shift, scale)
        score = lesson.validate(apply_layers(arrays, lesson.tables.valid))
        if score > best_score:
            best_score, best_round, best = score, done, arrays
        elif done - best_round >= PATIENCE:
            break
    return best, {"steps": best_round * steps}


def apply_layers(arrays: Arrays, x: Rows) -> np.ndarray:
    h = x @ arrays["weight_0"].numpy() + arrays["bias_0"].numpy()
    if "weight_1" in arrays:
        h = h.clip(min=0) @ arrays["weight_1"].numpy() + arrays["bias_1"].numpy()
    return h


def _standardised(x: Rows) -> tuple[Rows, np.ndarray, float]:
    """(x − shift) · scale, with both. Sparse rows are not shifted, so that they stay sparse."""
    mean = x.mean(0)
    shift = np.zeros_like(mean) if sparse.issparse(x) else mean
    x = x if sparse.issparse(x) else x - shift
    variance = float((x * x).mean(0).sum() - np.square(mean - shift).sum())
    scale = SPREAD / variance**0.5 if variance > 1e-4 * np.square(mean - shift).sum() else 1.0
    return x * np.float32(scale), shift, scale


def _layers(
    lesson: Lesson,
    weights: list[np.ndarray],
    biases: list[np.ndarray],
    shift: np.ndarray,
    scale: float,
) -> Arrays:
    """Layers that read rows as they are, and have an output for each class even if only two."""
    weights = [weights[0] * scale, *weights[1:]]
    biases = [biases[0] - shift @ weights[0], *biases[1:]]
    if len(lesson.classes) == 2:
        weights[-1], biases[-1] = weights[-1] * [-0.5, 0.5], biases[-1] * [-0.5, 0.5]
    named = {f"weight_{at}": each for at, each in enumerate(weights)}
    named |= {f"bias_{at}": each for at, each in enumerate(biases)}
    return _tensors(**{name: each.astype(np.float32) for name, each in named.items()})


def _constant(lesson: Lesson) -> Arrays:
    return {"weight_0": torch.zeros(lesson.x.shape[1], 1), "bias_0": torch.zeros(1)}


def _tensors(**arrays: np.ndarray) -> Arrays:
    return {name: torch.tensor(each).contiguous() for name, each in arrays.items()}


class Model(NamedTuple):
    """`apply` gives an output for each class that the set had, or one for a number."""

    fit: Callable[[Lesson], Fit]
    apply: Callable[[Arrays, Rows], np.ndarray]


MODELS = {
    "forest": Model(fit_forest, apply_forest),
    "logistic": Model(fit_logistic, apply_layers),
    "mlp": Model(fit_mlp, apply_layers),
}
