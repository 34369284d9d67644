"""A run's last memory as a table."""

from lightgntk_core.datasets.importing.mapping import OURS
from lightgntk_core.methods.distilled import Selection
from lightgntk_core.pipeline.torch_state import standard_torch
from lightgntk_core.studies.continual.result import ContinualResult
from lightgntk_core.studies.continual.stored import final_memory
from lightgntk_core.workspace.export import tables
from lightgntk_core.workspace.export.molecules import with_smiles
from lightgntk_core.workspace.runs import Run


@standard_torch()
def memory_csv(run: Run, seed: int) -> bytes:
    """The rows that a distilled set exports as, each with the number of the task that left it."""
    task, kept, _ = final_memory(run, seed)
    tasks = ContinualResult.of(run).tasks
    number_of = {name: number for number, names in enumerate(tasks, 1) for name in names}
    if isinstance(kept, Selection):
        rows = tables.picked_rows(with_smiles(kept, task))
        labels = [task.classes[label] for label in kept.y.tolist()]
    else:
        rows = tables.synthetic_rows(kept)
        labels = rows["label"].tolist()
    return tables.csv(rows.assign(**{f"{OURS}task": [*map(number_of.get, labels)]}))
