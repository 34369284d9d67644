"""Uniform picks from each class."""

import torch

from lightgntk_core.methods.distilled import Distilled, Problem
from lightgntk_core.models.randomness import shuffled


def select(problem: Problem) -> Distilled:
    picks = [shuffled(members, problem.generator)[:count] for members, count in problem.classes()]
    return problem.selected(torch.cat(picks))
