"""Graph dataset distillation.

>>> import lightgntk_core as lg
>>> task = lg.load("motifs-300")
>>> distilled = lg.distill(task, method="ridge", per_class=2)
>>> len(distilled), lg.evaluate(task, distilled).evaluator
(6, 'finetune')

Names are imported on first use, so that the command line starts without loading torch.
"""

import os
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from lightgntk_core.version import VERSION

__version__ = VERSION
# By default torch's idle threads spin for milliseconds, and two runs that share cores each take
# over ten times as long. Both settings take effect if torch is imported later.
os.environ.setdefault("GOMP_SPINCOUNT", "300")
# Large tensors get huge pages, as NumPy's arrays do. Page faults are a quarter of a large run.
if os.path.exists("/sys/kernel/mm/transparent_hugepage"):
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")

if TYPE_CHECKING:
    from lightgntk_core.api import distill, evaluate, load, pretrain, run
    from lightgntk_core.data.task import Task
    from lightgntk_core.errors import UserError
    from lightgntk_core.evaluation.trial import Evaluation
    from lightgntk_core.experiments.continual.api import load_tasks, run_continual
    from lightgntk_core.experiments.continual.memory import Memory
    from lightgntk_core.experiments.continual.result import ContinualResult
    from lightgntk_core.experiments.continual.spec import ContinualSpec
    from lightgntk_core.experiments.prediction import predict
    from lightgntk_core.experiments.result import Result
    from lightgntk_core.experiments.spec import Spec
    from lightgntk_core.methods.distilled import Distilled

__all__ = [
    "ContinualResult", "ContinualSpec", "Distilled", "Evaluation", "Memory", "Result", "Spec",
    "Task", "UserError", "distill", "evaluate", "load", "load_tasks", "predict", "pretrain",
    "run", "run_continual",
]  # fmt: skip
_MODULES = {
    "ContinualResult": "experiments.continual.result",
    "ContinualSpec": "experiments.continual.spec",
    "Distilled": "methods.distilled",
    "Evaluation": "evaluation.trial",
    "Memory": "experiments.continual.memory",
    "Result": "experiments.result",
    "Spec": "experiments.spec",
    "Task": "data.task",
    "UserError": "errors",
    "load_tasks": "experiments.continual.api",
    "predict": "experiments.prediction",
    "run_continual": "experiments.continual.api",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return resolve_name(f"{__name__}.{_MODULES.get(name, 'api')}:{name}")
