"""Long work that is a row with a cursor. Each module here is one kind of it, with the two functions of `Chore`."""

import importlib
import pkgutil
from collections.abc import Iterable
from functools import cache
from typing import Protocol, cast


class BackgroundTask(Protocol):
    def due(self) -> Iterable[int]:
        """The ids of the rows that need a step now. Asked about once a second, so it must be cheap."""

    def step(self, row_id: int) -> None:
        """Commits about a second's work. It must be safe to repeat, and to run twice at once."""


@cache
def background_tasks() -> dict[str, BackgroundTask]:
    names = (module.name for module in pkgutil.iter_modules(__path__))
    return {name: cast(BackgroundTask, importlib.import_module(f"{__name__}.{name}")) for name in names}
