"""Keeps the SKU that a line was sold under, where the shop reports the one that its catalogue has today."""

import re

from pm.orders.schema import Line, OrderSnapshot

_TAGS_AND_SPACES = re.compile(r"<[^<>]*>|\s")


def with_sold_skus(newer: OrderSnapshot, older: OrderSnapshot, only_missing: bool = False) -> OrderSnapshot:
    """Returns `newer` itself if there is nothing to change."""
    before = {line.id: line for line in older.lines or ()}
    lines, changed = list(newer.lines or ()), False
    for position, line in enumerate(lines):
        if (old := before.get(line.id)) and _is_same_product(line, old):
            first, second = (line, old) if only_missing else (old, line)
            skus = {"sku": first.sku or second.sku, "parent_sku": first.parent_sku or second.parent_sku}
            if skus != {"sku": line.sku, "parent_sku": line.parent_sku}:
                lines[position], changed = line.model_copy(update=skus), True
    return newer.model_copy(update={"lines": lines}) if changed else newer


def is_same_name(one: str, other: str) -> bool:
    """Version 1.0.0 stored a product's name with its HTML tags."""
    return one == other or _TAGS_AND_SPACES.sub("", one) == _TAGS_AND_SPACES.sub("", other)


def _is_same_product(line: Line, old: Line) -> bool:
    if line.catalogue_ref is None:
        return False
    if line.catalogue_ref and old.catalogue_ref:
        # Once a variation is deleted, its line names only the parent.
        return line.catalogue_ref in (old.catalogue_ref, old.catalogue_ref.partition("/")[0])
    return is_same_name(line.name, old.name) or (not line.sku and old.catalogue_ref is not None)
