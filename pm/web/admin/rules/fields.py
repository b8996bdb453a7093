"""The kinds of field that only the rule form has."""

import re
from collections.abc import Callable
from typing import Any

from flask_babel import gettext as _
from wtforms import Field
from wtforms.widgets import TextInput

from pm.errors import UserError
from pm.matching.patterns import read_patterns, write_patterns
from pm.rules.checks import MAX_COPIES
from pm.rules.choices import check_choices
from pm.stores.fields import check_address

MAX_GROUPS = 200


class ParsedField(Field):
    """One line of text, whose data is what `read` makes of it. What was typed is shown again as it was."""

    widget = TextInput()
    data: Any

    def __init__(self, label: Any, read: Callable[[str], Any], write: Callable[[Any], str] = str, **kwargs: Any):
        super().__init__(label, **kwargs)
        self.read, self.write = read, write

    def process_formdata(self, valuelist: list[Any]) -> None:
        try:
            self.data = self.read(str(valuelist[0]).strip()) if valuelist else self.data
        except UserError as error:
            raise ValueError(str(error)) from None

    def _value(self) -> str:
        return str(self.raw_data[0]) if self.raw_data else self.write(self.data)


def whole_number(least: int, most: int) -> Callable[[str], int]:
    def read(text: str) -> int:
        if not re.fullmatch("[0-9]{0,9}", text) or not least <= int(text or 0) <= most:
            raise UserError(_("Enter a whole number from %(least)s to %(most)s.", least=least, most=most))
        return int(text or 0)

    return read


def read_addresses(text: str) -> list[str]:
    addresses = list(dict.fromkeys(re.findall(r"[^\s,;]+", text)))
    if len(addresses) > MAX_COPIES:
        raise UserError(_("Use at most %(most)s copy addresses.", most=MAX_COPIES))
    return list(map(check_address, addresses))


def read_choices(text: str) -> list[str]:
    return check_choices([each for each in text.split(",") if each.strip()])


def read_groups(text: str) -> list[str]:
    """Written as patterns are, so that a name in quotes may hold a comma."""
    reading = read_patterns(text)
    if reading.spoiled_lines:
        raise UserError(_("Add the closing quotation mark."))
    if len(reading.patterns) > MAX_GROUPS or any(len(name) > 255 for name in reading.patterns):
        raise UserError(_("Use at most %(most)s groups, of up to 255 characters each.", most=MAX_GROUPS))
    return reading.patterns


def write_groups(names: list[str]) -> str:
    return ", ".join(write_patterns([name]) for name in names)
