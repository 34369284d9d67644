"""Read each sheet of an .xlsx workbook. A formula gives its saved value, and is never run."""

import io
from itertools import zip_longest

import numpy as np
import openpyxl
import pyarrow as pa

from lightgntk_core.datasets.importing import limits
from lightgntk_core.datasets.importing.parts import Contents, Part
from lightgntk_core.datasets.importing.readers.headers import headed
from lightgntk_core.errors import UserError


def read(name: str, data: bytes, header: bool | None) -> Contents:
    parts = []
    for sheet in openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True):
        sheet.reset_dimensions()  # The stated size is often wrong.
        rows: list[list[str]] = []
        numbers, width = [], 0
        for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
            limits.check(name, number - 1, "edges")
            cells = ["" if cell is None else str(cell).strip() for cell in row]
            if any(cells):
                width = max(width, len(cells))
                limits.check(name, len(rows) * width, "table cells")
                rows.append(cells)
                numbers.append(number)
        if rows:
            columns = [pa.array(column) for column in zip_longest(*rows, fillvalue="")]
            table = pa.table(columns, list(map(str, range(width))))
            where = f"{name}, sheet {sheet.title}"
            parts.append(Part(sheet.title, headed(where, table, np.array(numbers), header)))
    if not parts:
        raise UserError(f"{name} is empty. Export it again.")
    return Contents(name, parts)
