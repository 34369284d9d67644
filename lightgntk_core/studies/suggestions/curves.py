"""How a campaign goes: its error after each batch, a replay beside random, and its map."""

from dataclasses import dataclass

import torch
from torch import Tensor

from lightgntk_core.errors import UserError
from lightgntk_core.studies.suggestions.campaign import Campaign
from lightgntk_core.studies.suggestions.choosing import MOST_KNOWN

FEWEST_TO_SCORE, FEWEST_TO_REPLAY = 5, 50
REPLAYED, HELD_OUT_SHARE, BEST_SHARE = 2500, 0.2, 0.05
RANDOM_REPEATS = 10
LANDMARKS = 400


@dataclass(frozen=True)
class Replay:
    """`ours` has a score for each of the `labels` counts, and `random` a row for each repeat."""

    measure: str
    labels: list[int]
    ours: list[float]
    random: list[list[float]]


def error_name(campaign: Campaign) -> str:
    if campaign.measured.classes:
        return "Percent misclassified"
    return "RMSE" if len(campaign.measured.columns) == 1 else "RMSE in standard deviations"


def errors_by_batch(campaign: Campaign) -> dict[int, float]:
    """By the number of labels after each batch, the error on all that is labelled now.

    Each item is predicted without its own label, so every point is scored on the same items.
    """
    measured = campaign.measured
    scored = campaign.among(measured.labelled)[:MOST_KNOWN]
    is_scored = torch.zeros_like(measured.closed).index_fill_(0, scored, True)
    errors = {}
    for batch in measured.batches[scored].unique():
        shown = measured.labelled & (measured.batches <= batch)
        if shown.sum() >= FEWEST_TO_SCORE:
            errors[int(shown.sum())] = _error(campaign, shown & is_scored, scored)
    return errors


def replay(campaign: Campaign, size: int, rounds: int) -> Replay:
    """Hide the labels, and reveal only those that each round asks for, or as many at random.

    To learn, the score is the error on a fifth that neither may ask for. To seek, it is how many
    of the best twentieth have been found, or of the sought class.
    """
    measured, sought = campaign.measured, campaign.sought
    usable = campaign.among(measured.labelled if sought is None else ~sought.isnan())[:REPLAYED]
    if len(usable) < FEWEST_TO_REPLAY:
        raise UserError(f"A replay needs {FEWEST_TO_REPLAY} labels, and there are {len(usable)}.")
    held_out = usable[: int(HELD_OUT_SHARE * len(usable)) if sought is None else 0]
    nothing = torch.zeros_like(measured.closed)
    closed = ~nothing.index_fill(0, usable[len(held_out) :], True)
    measure, best = f"{error_name(campaign)} (held out)", nothing
    if sought is not None:
        best = ~closed & (sought >= sought[usable].quantile(1 - BEST_SHARE))
        measure = f"Found, of the best {int(best.sum()):,}"

    def score(picks: Tensor) -> float:
        if sought is None:
            return _error(campaign, nothing.index_fill(0, picks, True), held_out)
        return float(best[picks].sum())

    picks, counts = usable[:0], []
    for _ in range(rounds):
        batch = campaign.knowing(nothing.index_fill(0, picks, True), closed).choose(size)
        if len(batch):
            picks = torch.cat([picks, batch])
            counts.append(len(picks))
    pool, generator = campaign.knowing(nothing, closed).free, torch.Generator().manual_seed(1)
    draws = [torch.randperm(len(pool), generator=generator) for _ in range(RANDOM_REPEATS)]
    orders = [picks, *(pool[draw.to(pool.device)] for draw in draws)]
    ours, *random = ([score(order[:count]) for count in counts] for order in orders)
    return Replay(measure, counts, ours, random)


def places(campaign: Campaign, items: Tensor) -> Tensor:
    """[items, 2] on the kernel's two main directions, which no label and no batch moves."""
    landmarks = campaign.features[campaign.order[:LANDMARKS]]
    among = landmarks.kernel(landmarks)
    means = among.mean(0)
    centred = among - means - means[:, None] + means.mean()
    directions = torch.linalg.eigh(centred.double()).eigenvectors.flip(1).float()
    plane = torch.nn.functional.pad(directions, (0, 1))[:, :2]
    return (campaign.features[items].kernel(landmarks) - means) @ plane


def _error(campaign: Campaign, shown: Tensor, scored: Tensor) -> float:
    """Of a fit to the `shown` labels, on the `scored` items. A shown one is left out in turn."""
    measured, errors = campaign.measured, []
    for y in measured.blocks:
        if (fit := campaign.fit(y.where(shown[:, None], torch.nan))) is None:
            continue
        fitted = fit.posterior.known
        predicted = torch.full_like(y, torch.nan).index_copy_(0, scored, fit.mean(scored))
        predicted[fitted] = y[fitted] - fit.left_out_errors()
        items = scored[~y[scored, 0].isnan()]
        if measured.classes:
            errors.append(100 * (predicted[items].argmax(1) != y[items].argmax(1)).double().mean())
        else:
            unit = y[items].std(correction=0) if len(measured.columns) > 1 else 1
            errors.append((predicted[items] - y[items]).square().mean().sqrt() / unit)
    return float(torch.stack(errors).nan_to_num(torch.nan, torch.nan).nanmean())
