"""What the Suggest page asks for, computed once. It is bounded, as the script waits for it."""

from dataclasses import dataclass, field, replace
from typing import Any

import streamlit as st
import torch
from torch import Tensor

from lightgntk_core.datasets.catalogue import Entry
from lightgntk_core.datasets.importing.mapping import Mapping
from lightgntk_core.errors import UserError
from lightgntk_core.studies.suggestions import curves
from lightgntk_core.studies.suggestions.api import Suggestions, campaign_for, describe
from lightgntk_core.studies.suggestions.campaign import Campaign
from lightgntk_core.studies.suggestions.reading import read_stock
from lightgntk_core.studies.suggestions.stock import Library
from lightgntk_core.workspace import imported, library

MOST_ITEMS, MOST_NODES = 50_000, 2_000_000
MOST_PICKS, MOST_ROUNDS = 500, 12
MAPPED = 2500
"""The most unlabelled items on the map, and the most labelled ones."""


@dataclass(frozen=True)
class Sheet:
    """An upload of results. Its `id` stands for its content."""

    id: str
    name: str
    content: bytes = field(repr=False)


@dataclass(frozen=True)
class Request:
    """`labels` is None for the dataset's own, and empty for none."""

    dataset: str
    checksum: str
    labels: tuple[str, ...] | None = None
    sheets: tuple[Sheet, ...] = ()
    exclude: tuple[str, ...] = ()
    goal: str = "learn"
    of: str | None = None

    @staticmethod
    def for_dataset(entry: Entry) -> "Request":
        if entry.imported:
            record = imported.record(entry.name)
            _check_size(entry.name, record.statistics["graphs"], record.statistics["nodes"])
        return Request(entry.name, library.checksum(entry))


@dataclass(frozen=True)
class Map:
    """The `items` that are drawn, and their `places`."""

    items: Tensor
    places: Tensor


def _cache(entries: int, doing: str) -> Any:
    return st.cache_resource(
        max_entries=entries, ttl=3600, show_spinner=doing, hash_funcs={Request: repr}
    )


def library_of(request: Request) -> Library:
    return _library(Request(request.dataset, request.checksum, request.labels))


@_cache(4, "Reading the library")
def _library(request: Request) -> Library:
    stock = read_stock(library.BY_NAME + request.dataset, Mapping(label=request.labels))
    _check_size(request.dataset, len(stock.ids), stock.graph.nodes if stock.graph else 0)
    return stock.described()


@_cache(8, "Reading the results")
def campaign(request: Request) -> Campaign:
    sheets = [(sheet.name, sheet.content) for sheet in request.sheets]
    return campaign_for(library_of(request), sheets, request.exclude, request.goal, request.of)


@_cache(16, "Choosing")
def batch(request: Request, size: int) -> tuple[Tensor, Suggestions, Map]:
    found = campaign(request)
    picks, labelled = found.choose(size), found.measured.labelled
    made = describe(library_of(request), found, picks, size)
    drawn = torch.cat([found.among(~labelled)[:MAPPED], found.among(labelled)[:MAPPED], picks])
    return picks, made, Map(drawn.unique(), curves.places(found, drawn.unique()))


def errors(request: Request) -> dict[int, float]:
    return _errors(replace(request, exclude=()))


@_cache(16, "Cross-validating")
def _errors(request: Request) -> dict[int, float]:
    return curves.errors_by_batch(campaign(request))


@_cache(16, "Replaying the loop")
def replay(request: Request, size: int, rounds: int) -> curves.Replay:
    return curves.replay(campaign(request), size, rounds)


def _check_size(name: str, items: int, nodes: int) -> None:
    if items > MOST_ITEMS or nodes > MOST_NODES:
        raise UserError(
            f"{name} is too large for this page, which takes {MOST_ITEMS:,} items. In a terminal, "
            f"run: lightgntk suggest --dataset {name} --size 100 --out batch.csv"
        )
