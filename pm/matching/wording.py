from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Wording:
    """What a condition needs to write a sentence in the reader's language."""

    gettext: Callable[..., str]
    store_names: Mapping[int, str]


def listed(names: Iterable[str], most: int = 5) -> str:
    """Joins the first distinct names with commas. An ellipsis shows that there are more."""
    distinct = list(dict.fromkeys(names))
    return ", ".join(distinct[:most]) + (", …" if len(distinct) > most else "")
