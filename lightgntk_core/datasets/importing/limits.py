"""How large an import may be. Each limit is checked before the work that it guards."""

from lightgntk_core.errors import UserError

LIMITS = {
    "bytes": 2**30,
    "bytes once unpacked": 2**31,
    "files": 10_000,
    "columns": 50_000,
    "table cells": 500_000_000,
    "feature values": 500_000_000,
    "nodes": 20_000_000,
    "edges": 100_000_000,
    "molecules": 500_000,
    "classes": 1000,
}


def check(where: str, count: int, what: str, remedy: str = "Import a part of it.") -> None:
    if count > LIMITS[what]:
        raise UserError(f"{where} has more than {LIMITS[what]:,} {what}, the limit. {remedy}")
