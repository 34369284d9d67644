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
    from lightgntk_core.api import distill as distill
    from lightgntk_core.api import evaluate as evaluate
    from lightgntk_core.api import load as load
    from lightgntk_core.api import pretrain as pretrain
    from lightgntk_core.api import run as run
    from lightgntk_core.errors import UserError as UserError
    from lightgntk_core.evaluators.base import Evaluator as Evaluator
    from lightgntk_core.evaluators.trial import Evaluation as Evaluation
    from lightgntk_core.evaluators.trial import Trial as Trial
    from lightgntk_core.inspection.exporting import export as export
    from lightgntk_core.methods.base import Method as Method
    from lightgntk_core.methods.base import Selector as Selector
    from lightgntk_core.methods.distilled import Distilled as Distilled
    from lightgntk_core.methods.distilled import Selection as Selection
    from lightgntk_core.methods.distilled import Synthetic as Synthetic
    from lightgntk_core.methods.problem import Problem as Problem
    from lightgntk_core.pipeline.spec import Spec as Spec
    from lightgntk_core.plugins import register as register
    from lightgntk_core.prediction import predict as predict
    from lightgntk_core.studies.continual.api import load_tasks as load_tasks
    from lightgntk_core.studies.continual.api import run_continual as run_continual
    from lightgntk_core.studies.continual.memory import Memory as Memory
    from lightgntk_core.studies.continual.result import ContinualResult as ContinualResult
    from lightgntk_core.studies.continual.spec import ContinualSpec as ContinualSpec
    from lightgntk_core.studies.other_models import compare as compare
    from lightgntk_core.studies.ranking import rank as rank
    from lightgntk_core.studies.suggestions.api import Suggestions as Suggestions
    from lightgntk_core.studies.suggestions.api import suggest as suggest
    from lightgntk_core.tasks.task import Task as Task
    from lightgntk_core.workspace.result import Result as Result

_MODULES = {
    "ContinualResult": "studies.continual.result",
    "ContinualSpec": "studies.continual.spec",
    "Distilled": "methods.distilled",
    "Evaluation": "evaluators.trial",
    "Evaluator": "evaluators.base",
    "Memory": "studies.continual.memory",
    "Method": "methods.base",
    "Problem": "methods.problem",
    "Result": "workspace.result",
    "Selection": "methods.distilled",
    "Selector": "methods.base",
    "Spec": "pipeline.spec",
    "Suggestions": "studies.suggestions.api",
    "Synthetic": "methods.distilled",
    "Task": "tasks.task",
    "Trial": "evaluators.trial",
    "UserError": "errors",
    "compare": "studies.other_models",
    "distill": "api",
    "evaluate": "api",
    "export": "inspection.exporting",
    "load": "api",
    "load_tasks": "studies.continual.api",
    "predict": "prediction",
    "pretrain": "api",
    "rank": "studies.ranking",
    "register": "plugins",
    "run": "api",
    "run_continual": "studies.continual.api",
    "suggest": "studies.suggestions.api",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return resolve_name(f"{__name__}.{_MODULES[name]}:{name}")
