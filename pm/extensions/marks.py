"""Marks for columns that hold a secret or a buyer's data, given as `mapped_column(info=...)`.

Key rotation, erasure and export follow these marks. `tests/privacy/test_marks.py` compares them with the tables.
"""

from collections.abc import Callable
from typing import Any

from pm.extensions.audited import SECRET
from pm.extensions.database import Model, table_of
from pm.extensions.reason import Reason

ENCRYPTED = SECRET | {"encrypted": True}


def personal(erase: Callable[[Any], Any] | None = None, *, exported: bool = True) -> dict[str, Any]:
    """`erase` returns what may stay of a value. Without it, the code that owns the table must erase the column."""
    return {"personal": True, "erase": erase, "exported": exported}


def blank(_address: str) -> str:
    return ""


def without_detail(reason: str) -> Reason:
    return Reason(reason).without_detail()


def marked(model: type[Model], mark: str) -> dict[str, Any]:
    """Returns the mark's value by column name, for the columns that have it."""
    return {column.name: column.info[mark] for column in table_of(model).c if column.info.get(mark)}


def erased_values(model: type[Model], row: object) -> dict[str, Any]:
    """Returns what the row's personal columns hold once its buyer is erased."""
    return {name: (value := getattr(row, name)) and erase(value) for name, erase in marked(model, "erase").items()}
