"""Checks the `when` of a rule or a document, from the form and the set-up file alike."""

from collections.abc import Mapping
from decimal import Decimal
from difflib import get_close_matches
from typing import Any

from flask_babel import gettext as _

from pm.errors import UserError
from pm.matching.comparisons import as_number, levels_of, natural_key
from pm.matching.conditions import WhenCondition
from pm.matching.fields import FIELDS, ITEM_ATTRIBUTE, ORDER_ATTRIBUTE, Field, field_named
from pm.matching.patterns import MAX_PATTERNS, MAX_SKU_LENGTH, ParsedPatterns, fold, read_patterns
from pm.matching.tree import Rows
from pm.stores.fields import check_patterns
from pm.text import storable, trim

MAX_DEPTH = 3
MAX_CONDITIONS = 200
GROUPS = ("any", "all")
TESTS = ("in", "not_in", "at_least", "at_most", "between")


def check_when(rows: Any, *, items_only: bool = False) -> list[dict[str, Any]]:
    """Returns the rows to store. An error's field is its place, such as `when[2].any[0].in`."""
    return [] if rows == [] else _Reader(items_only).rows(rows, "when", depth=0)


def check_products(skus: str, when: Rows) -> ParsedPatterns:
    """Checks the SKU patterns. They may be left out only where a checked `when` names the products."""
    if trim(skus) or not when:
        return check_patterns(skus)
    if not WhenCondition(when).names_items:
        words = _(
            "Without SKUs, this could match every product. Enter SKUs, or let every way through the conditions "
            "name values or a range for the item, such as its category, without allowing unknown ones."
        )
        raise UserError(words, "skus")
    return ParsedPatterns()


class _Reader:
    def __init__(self, items_only: bool) -> None:
        self.items_only = items_only
        self.conditions = self.patterns = 0

    def rows(self, rows: Any, place: str, depth: int) -> list[dict[str, Any]]:
        if depth > MAX_DEPTH:
            raise UserError(_("Put groups at most three deep."), place)
        if not isinstance(rows, list) or not rows:
            raise UserError(_("Give a list of at least one condition."), place)
        return [self._row(row, f"{place}[{number}]", depth) for number, row in enumerate(rows)]

    def _row(self, row: Any, place: str, depth: int) -> dict[str, Any]:
        if not isinstance(row, Mapping):
            raise UserError(_('Give a condition, such as { field = "item.brand", in = ["Acme"] }.'), place)
        keys = ("field", *TESTS, "or_unknown", *GROUPS)
        for key in row:
            if key not in keys:
                words = _("There is no such key. Use one of: %(keys)s.", keys=", ".join(keys))
                raise UserError(words, f"{place}.{key[:80]}")
        for key in GROUPS:
            if key in row and len(row) > 1:
                raise UserError(_("A group has only the key any, or only the key all."), place)
            if key in row:
                return {key: self.rows(row[key], f"{place}.{key}", depth + 1)}
        self.conditions += 1
        if self.conditions > MAX_CONDITIONS:
            raise UserError(_("Use at most %(most)s conditions.", most=MAX_CONDITIONS), place)
        return self._clause(row, place)

    def _clause(self, row: Mapping[str, Any], place: str) -> dict[str, Any]:
        tests = [key for key in TESTS if key in row]
        key = "field"
        try:
            name, field = self._field(row.get(key))
            clause: dict[str, Any] = {key: name}
            for key in tests:
                clause[key] = self._operand(field, key, row[key])
            if not isinstance(row.get(key := "or_unknown", False), bool):
                raise UserError(_("Give true or false."))
        except UserError as error:
            raise UserError(str(error), f"{place}.{key}") from None
        if tests == ["at_least", "at_most"]:
            if Decimal(clause["at_least"]) > Decimal(clause["at_most"]):
                raise UserError(_("Nothing lies in this range. Put the lower end first."), place)
        elif len(tests) != 1:
            raise UserError(_("Give each condition one test of these: %(tests)s.", tests=", ".join(TESTS)), place)
        return clause | ({"or_unknown": True} if row.get("or_unknown") else {})

    def _field(self, typed: Any) -> tuple[str, Field]:
        name = _text(typed) if typed else ""
        name = name.lower() if name.lower() in FIELDS else name
        if not (field := field_named(name)):
            known = [*FIELDS, ITEM_ATTRIBUTE + "NAME", ORDER_ATTRIBUTE + "NAME"]
            offered = ", ".join(get_close_matches(name, known, n=1, cutoff=0.8) or known)
            if not name:
                raise UserError(_("Choose a field: %(fields)s.", fields=offered))
            raise UserError(_("There is no field %(name)s. Use: %(fields)s.", name=name[:80], fields=offered))
        if self.items_only and not field.of_item:
            raise UserError(_("A document belongs to a product, so use a field of the item."))
        return name, field

    def _operand(self, field: Field, test: str, value: Any) -> Any:
        if test in ("at_least", "at_most"):
            if not (field.is_number or field.is_attribute):
                raise UserError(_("This field is a text. Compare it with values or a range of texts."))
            return _number(value)
        if field.is_number:
            raise UserError(_("This field is a number. Say what it is at least, or at most."))
        return _ends(value) if test == "between" else self._patterns(field, value)

    def _patterns(self, field: Field, value: Any) -> list[str]:
        if isinstance(value, str):
            if (parsed := read_patterns(value)).spoiled_lines:
                raise UserError(_("Close the quote in line %(line)s.", line=parsed.spoiled_lines[0]))
            value = parsed.patterns
        values = value if isinstance(value, list) else [value]
        self.patterns += len(values)
        if self.patterns > MAX_PATTERNS:
            raise UserError(_("Use at most 50,000 values. A * or a range can stand for many."))
        patterns: dict[str, str] = {}
        for pattern in filter(levels_of if field.has_paths else None, map(_text, values)):
            if field.name == "order.country" and "*" not in pattern and len(pattern) != 2:
                raise UserError(_("%(text)s is no country code. Use two letters, such as DE.", text=pattern[:80]))
            patterns.setdefault(fold(pattern), pattern)
        if not patterns:
            raise UserError(_("Enter at least one value."))
        return list(patterns.values())


def _text(value: Any) -> str:
    if type(value) not in (str, int):
        raise UserError(_("Give a text, in quotes."))
    if len(text := trim(storable(str(value)))) > MAX_SKU_LENGTH:
        raise UserError(_("Use at most %(most)s characters for a value.", most=MAX_SKU_LENGTH))
    return text


def _number(value: Any) -> int | str:
    """A fraction is stored as text, so that it stays exact."""
    text = str(value).replace("_", "") if type(value) in (str, int, float) else ""
    if len(text) > 18 or (number := as_number(text)) is None:
        raise UserError(_("Enter a number, such as 100 or 19.90."))
    return f"{number:f}" if "." in text else int(number)


def _ends(value: Any) -> list[str]:
    if not isinstance(value, list) or len(value) != 2 or not all(ends := list(map(_text, value))):
        raise UserError(_("Give the first and the last value of the range."))
    if any("*" in end for end in ends):
        raise UserError(_("A range takes no *. Give its first and its last value in full."))
    if natural_key(ends[0]) > natural_key(ends[1]):
        raise UserError(_("Nothing lies in this range. Put the lower end first."))
    return ends
