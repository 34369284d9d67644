"""The published rule: keep the samples whose lowest similarity to validation is lowest."""

import torch
from torch import Tensor

from lightgntk_core.data.task import Task
from lightgntk_core.kernels import gradient as closed_form
from lightgntk_core.kernels.ridge import centred_targets, moments, sample_weights, solve, with_bias
from lightgntk_core.methods.distilled import Distilled, Problem
from lightgntk_core.methods.registry import FITTED_VALIDATION, TRAINING

HEAD_RIDGE = 0.3


def select(problem: Problem, gradient: str, mc_rounds: int, mc_batch: int | None) -> Distilled:
    task, h = problem.task, problem.embeddings
    train, valid = gradients(task, h.train, h.valid, gradient)
    if mc_rounds and mc_batch:
        train, valid = (
            closed_form.monte_carlo(g, mc_rounds, mc_batch, problem.generator)
            for g in (train, valid)
        )
    scores = closed_form.lowest_similarity(train, valid, problem.progress)
    picks = [members[scores[members].argsort(stable=True)[:n]] for members, n in problem.classes()]
    read = FITTED_VALIDATION if gradient == "loss" else TRAINING
    return problem.selected(torch.cat(picks), trace={"scores": scores}, labels_read=read)


def gradients(
    task: Task, train: Tensor, valid: Tensor, kind: str
) -> tuple[closed_form.Gradients, closed_form.Gradients]:
    """Of the output, or of the loss at the closed-form head."""
    if kind == "jacobian":
        return closed_form.jacobians(train), closed_form.jacobians(valid)
    targets = centred_targets(task.train.y, len(task.classes))
    fit = moments(with_bias(train), targets, sample_weights(task.train.y, task.metric))
    head = solve(*fit, HEAD_RIDGE).float()
    return (
        closed_form.loss_gradients(train, with_bias(train) @ head, task.train.y),
        closed_form.loss_gradients(valid, with_bias(valid) @ head, task.valid.y),
    )
