"""Uniform picks from each class."""

import torch

from lightgntk_core.methods.distilled import Distilled, Problem


def select(problem: Problem) -> Distilled:
    picks = [members[torch.randperm(len(members))[:count]] for members, count in problem.classes()]
    return problem.selected(torch.cat(picks))
