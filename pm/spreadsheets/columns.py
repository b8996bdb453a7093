"""Recognises columns by their headings, whatever their order, case, spacing and punctuation."""

import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar

from pm.spreadsheets.problems import Unreadable
from pm.text import one_line, storable, translatable


class Columns(ABC):
    """Where the wanted columns are, if a row is read as the header. Each kind of file has a subclass."""

    required: ClassVar[tuple[str, ...]]
    may_repeat: ClassVar[tuple[str, ...]] = ()  # of several columns with such a heading, the first is read

    def __init__(self, cells: Sequence[object], chosen: Mapping[str, str] | None = None) -> None:
        """`chosen` says by heading what a column holds, where the user has said so. An empty name leaves it unused."""
        self.headings = [one_line(storable(str(cell)[:80])) for cell in cells]
        self._keys = list(map(_key_of, self.headings))
        self.positions: dict[str, int] = {}
        self.absent_choices, taken = [], set()
        for heading, name in (chosen or {}).items():
            if (position := self._position_of(heading)) is None:
                self.absent_choices.append(heading)
            else:
                taken.add(position)
                self.positions |= {name: position} if name else {}
        for name, keys in self.wanted().items():
            found = (self._keys.index(key) for key in keys.split() if key in self._keys)
            position = next((each for each in found if each not in taken), None)
            if position is not None and name not in self.positions:
                taken.add(position)
                self.positions[name] = position

    def _position_of(self, heading: str) -> int | None:
        if heading in self.headings:
            return self.headings.index(heading)
        return self._keys.index(key) if (key := _key_of(heading)) and key in self._keys else None

    @abstractmethod
    def wanted(self) -> dict[str, str]:
        """Returns each column's headings, best first and split by spaces: lower case, letters and digits only."""

    @property
    def missing(self) -> list[str]:
        return [name for name in self.required if name not in self.positions]

    @property
    def fit(self) -> tuple[int, int, int]:
        """Sorts higher the likelier the row is the header."""
        return -len(self.missing), len(self.positions), sum(map(bool, self.headings))

    @property
    def used(self) -> dict[str, str]:
        return {name: self.headings[position] for name, position in self.positions.items()}

    @property
    def unused(self) -> list[str]:
        return [each for position, each in enumerate(self.headings) if each and position not in self.positions.values()]

    def check_unique(self, row: int) -> None:
        for name, position in self.positions.items():
            if name not in self.may_repeat and self._keys[position] and self._keys.count(self._keys[position]) > 1:
                message = translatable("Two columns are called %(heading)s. Rename or delete one.")
                raise Unreadable(message, row, heading=self.headings[position])


def _key_of(heading: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", heading))).lower()
