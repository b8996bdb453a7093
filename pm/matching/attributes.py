"""The values of a line's attributes. One attribute can have several, such as two lots or ten serial numbers."""

from collections.abc import Mapping, Sequence

from pm.matching.patterns import fold
from pm.text import trim


def attribute_values(
    attributes: Mapping[str, str], unit_attributes: Mapping[str, Sequence[str]] | None = None
) -> dict[str, list[str]]:
    """Returns the values by folded name, each once. Each line of a text is a value, and an empty one is missing."""
    named = [*((name, text.splitlines()) for name, text in attributes.items()), *(unit_attributes or {}).items()]
    found: dict[str, dict[str, str]] = {}
    for name, values in named:
        for value in filter(None, map(trim, values)):
            found.setdefault(fold(name), {}).setdefault(fold(value), value)
    return {name: list(values.values()) for name, values in found.items()}
