"""One colour for each class, method and strategy, on every page and in both themes.

They are from Okabe and Ito's and Paul Tol's colour-blind-safe sets, less those that vanish on white
or on black. Marker shapes tell apart what the colours alone cannot.
"""

from __future__ import annotations

from colorsys import hls_to_rgb
from hashlib import sha256
from typing import TYPE_CHECKING

import numpy as np

from lightgntk_core.methods.registry import METHODS

if TYPE_CHECKING:
    from torch import Tensor

    from lightgntk_core.inspection.grouping import Grouping

ACCENT, MUTED, MARK = "#009e73", "#8a94a6", "#ff3b30"
COLOURS = (
    "#0077bb",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#56b4e9",
    "#d55e00",
    "#999933",
    "#aa4499",
    "#44aa99",
    "#cc6677",
    "#7766cc",
    "#a6761d",
)
SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross", "triangle-down", "star", "x")
PLUG_IN_SYMBOLS = ("pentagon", "hexagram", "hourglass", "bowtie", "diamond-tall", "star-square")
STRATEGIES = dict(zip(("bernoulli", "bottom", "weighted", "top"), COLOURS, strict=False))
STAGES = {
    "load": "#d5d9e0",
    "pretrain": MUTED,
    "kernel": "#c9b6f0",
    "distill": "#9370db",
    "evaluate": "#5b4b9a",
}
SEQUENTIAL = "Viridis"
VALUES = ("#6a4fe0", "#1a9fa8", "#f0b000")
"""The scale of a label that is a number, from low to high."""
DIVERGING = ((0, "#0077bb"), (0.5, "#c9ced6"), (1, "#d55e00"))
_METHODS = {
    "committee": "#009e73",
    "ridge": "#3d8f3d",
    "ridge-synth": "#56b4e9",
    "lightgntk": "#0077bb",
    "gntk": "#7766cc",
    "random": "#e69f00",
    "herding": "#cc79a7",
    "k-center": "#999933",
    "sntk-guided": "#44aa99",
    "sntk": "#aa4499",
    "gcond": "#a6761d",
    "doscond": "#d55e00",
    "kidd": "#cc6677",
}


def class_colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def group_colour(grouping: Grouping, group: int) -> str:
    """A range of values has the colour of its middle. What is unknown is grey."""
    if group < 0 or grouping.is_gap(group):
        return MUTED
    if grouping.span is None:
        return class_colour(group)
    ends = grouping.span[0], *grouping.cuts, grouping.span[1]
    return _on_scale([(ends[group] + ends[group + 1]) / 2], *grouping.span)[0]


def label_colours(grouping: Grouping, y: Tensor) -> list[str]:
    """Each sample's colour: its group's, or its own value's if the label is a number."""
    if grouping.span is None:
        return [group_colour(grouping, group) for group in grouping.groups(y).tolist()]
    values = grouping.values(y)
    colours = _on_scale(values.nan_to_num().tolist(), *grouping.span)
    return [MUTED if gap else c for gap, c in zip(values.isnan().tolist(), colours, strict=True)]


def _on_scale(values: list[float], low: float, high: float) -> list[str]:
    stops = np.array([[*bytes.fromhex(colour[1:])] for colour in VALUES])
    parts = [np.interp(values, np.linspace(low, high, len(stops)), each) for each in stops.T]
    return ["#" + bytes(rgb).hex() for rgb in np.column_stack(parts).round().astype(int).tolist()]


def class_symbol(index: int) -> str:
    """A new shape each time that the colours start again."""
    return SYMBOLS[index // len(COLOURS) % len(SYMBOLS)]


def method_colour(method: str) -> str:
    """A plug-in's follows from its name alone, so it is the same whatever else is installed."""
    if not _is_plug_in(method):
        return _METHODS.get(method, MUTED)
    hue = _digest(method)[0] / 256
    return "#" + bytes(round(255 * part) for part in hls_to_rgb(hue, 0.45, 0.85)).hex()


def method_symbol(method: str) -> str:
    if _is_plug_in(method):
        return PLUG_IN_SYMBOLS[_digest(method)[1] % len(PLUG_IN_SYMBOLS)]
    ours = list(METHODS.built_in)
    return SYMBOLS[ours.index(method) % len(SYMBOLS)] if method in ours else "circle"


def _is_plug_in(method: str) -> bool:
    """It need not be installed. `whole`, and "" for what is not a method, are grey."""
    return bool(method) and method not in METHODS.built_in


def _digest(name: str) -> bytes:
    return sha256(name.encode()).digest()
