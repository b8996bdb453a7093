"""What is known about the units that a line was delivered in, such as their lots and serial numbers."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pm.matching.attributes import attribute_values
from pm.matching.patterns import fold
from pm.orders.schema import Line
from pm.text import search_key

Values = dict[str, list[str]]  # by the attribute's name

_NAMES_A_LOT = re.compile(r"serial|serien|batch|chargen|(?<![a-z])(lot|lotno|lotnumber|charge)(?![a-z])")


def merged(*parts: Mapping[str, Sequence[str]]) -> Values:
    """Each name and value once, whatever its case, as it was first written."""
    names: dict[str, str] = {}
    values: Values = defaultdict(list)
    for name, more in (pair for part in parts for pair in part.items()):
        names.setdefault(fold(name), name)
        values[fold(name)] += more
    return {names[name]: distinct for name, distinct in attribute_values({}, values).items()}


def values_in(attributes: Mapping[str, str]) -> Values:
    return {name: text.splitlines() for name, text in attributes.items()}


def shares_with_attributes(shipment: Mapping[str, Any] | None) -> list[dict[str, Any]]:
    return [share for share in (shipment or {}).get("lines") or () if share.get("attributes") and share["qty"] != 0]


def with_units(lines: list[Line], shares: Iterable[dict[str, Any]], imported: Mapping[str, Values]) -> list[Line]:
    """Adds what shipments say by line, and what files say by folded SKU: a shop may number its lines anew."""
    shipped = defaultdict(list)
    for share in shares:
        shipped[share["line_id"]].append(values_in(share["attributes"]))

    def completed(line: Line) -> Line:
        units = merged(*shipped[line.id], imported.get(fold(line.sku), {})) if shipped or imported else {}
        return line if units == line.unit_attributes else line.model_copy(update={"unit_attributes": units})

    return list(map(completed, lines))


def all_attributes(line: Any) -> dict[str, str]:
    """The line's own attributes and those of its units, for people: several values have commas between them."""
    if not line.unit_attributes:
        return dict(line.attributes)
    added = set(map(fold, line.unit_attributes))
    both = merged(values_in(line.attributes), line.unit_attributes)
    return {**line.attributes, **{name: ", ".join(values) for name, values in both.items() if fold(name) in added}}


def lot_keys(lines: Iterable[Any]) -> list[str]:
    """What finds an order: all that is known of its units, and a line's own attribute that is named like a lot."""
    keys: dict[str, None] = {}
    for line in lines:
        own = {name: text for name, text in line.attributes.items() if _NAMES_A_LOT.search(name.lower())}
        if own or line.unit_attributes:
            for values in attribute_values(own, line.unit_attributes).values():
                keys |= dict.fromkeys(map(search_key, values))
    return list(keys)
