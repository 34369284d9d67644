"""`lightgntk rank`."""

import json
from typing import Any

from lightgntk_core.cli import terminal
from lightgntk_core.cli.options import Json
from lightgntk_core.cli.own_data import importing
from lightgntk_core.evaluators.registry import EVALUATORS
from lightgntk_core.execution.own_models import with_stored_models
from lightgntk_core.methods.registry import METHODS
from lightgntk_core.pipeline.spec import Spec
from lightgntk_core.studies import ranking
from lightgntk_core.workspace import library


@importing
def rank(as_json: Json = False, **options: Any) -> None:
    """Measure how well a distilled set of nodes ranks 20 architectures."""

    def starting(spec: Spec) -> None:
        terminal.err.print(f"Training {spec.get('architecture')} on {spec.method}")

    found = ranking.rank(Spec(**library.located(with_stored_models(options))), starting)
    if as_json:
        print(json.dumps(found.summary()))
    else:
        terminal.print_table(ranking.HEADER, found.table())
        terminal.out.print(f"\n{found.sentence}", style="bold", soft_wrap=True)


def scoring_options() -> set[str]:
    """The options that only an evaluator reads, which a ranking chooses for itself."""
    making = {name for method in METHODS.values() for name in method.model_fields}
    scoring = {name for evaluator in EVALUATORS.values() for name in evaluator.model_fields}
    return scoring - making | {"evaluator", "within"}
