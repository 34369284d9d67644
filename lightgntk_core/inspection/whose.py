"""Whose kernel or embeddings a view shows, in words, and whether the run made its set by them."""

from lightgntk_core.inspection.run_embeddings import has_backbone
from lightgntk_core.kernels.sntk_options import SntkOptions
from lightgntk_core.methods.registry import METHODS
from lightgntk_core.pipeline.spec import Spec
from lightgntk_core.workspace.result import spec_of
from lightgntk_core.workspace.runs import Run


def network(run: Run, seed: int, lender: Run | None) -> str:
    """A phrase for what embeds the samples."""
    spec = spec_of(run)
    if spec.embeddings:
        return "your own embeddings"
    if spec.backbone:
        return "your own backbone"
    if lender:
        return f"a backbone borrowed from run {lender.id}, as this run kept none"
    if has_backbone(run, seed):
        random = "" if spec.get("pretrain_steps") else ", whose weights are random"
        return f"this run's backbone{random}"
    return "an untrained backbone, as this run kept none"


def embeddings(spec: Spec, network: str) -> str:
    """For a view of the exact embeddings."""
    role = "made the set by them"
    if not _embeds(spec):
        role = "did not make the set by them"
    elif spec.p:
        role = f"made the set by sampled ones, with {_spectrum(spec)}"
    exact = network if spec.embeddings else f"the exact embeddings of {network}"
    return f"This view starts from {exact}. The method {spec.method} {role}."


def kernel(spec: Spec, network: str, gradient: str) -> str:
    """For a view of this gradient's kernel, with the run's own spectrum."""
    role = "did not make the set by it"
    if _embeds(spec) and spec.get("gradient") == gradient:
        role = "made the set by " + ("an estimate of it" if spec.get("mc_rounds") else "it")
    elif _embeds(spec):
        role = "made the set by the embeddings behind it"
    shown = f"the {gradient} kernel, with {_spectrum(spec)}, from {network}"
    return f"Shown is {shown}. The method {spec.method} {role}."


def set_kernels(spec: Spec, network: str) -> str:
    """For a view of a synthetic set's kernels."""
    if spec.level not in SntkOptions.levels:
        return embeddings(spec, network)
    method, role = METHODS.get(spec.method), "has an objective of its own"
    if method and issubclass(method, SntkOptions):
        role = f"made the set by the {spec.get('kernel')} kernel"
    return (
        "Shown are the three kernels of Wang et al., Fast Graph Condensation with Structure-based "
        f"Neural Tangent Kernel (SNTK). The method {spec.method} {role}."
    )


def _spectrum(spec: Spec) -> str:
    return f"the {spec.spectrum} spectrum at p = {spec.p:g}" if spec.p else "the exact spectrum"


def _embeds(spec: Spec) -> bool:
    """Whether the method was handed embeddings. Its plug-in may be gone."""
    method = METHODS.get(spec.method)
    return method.needs_encoder(spec.level) if method else spec.spectrum is not None
