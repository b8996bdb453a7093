"""A reason is stored as a code and a detail, and put into words when it is read. So its words are free to change."""

import re
from collections.abc import Callable, Iterable
from typing import Any, Self

from flask_babel import gettext
from sqlalchemy import ColumnOperators, Dialect, Text, TypeDecorator

from pm.text import one_line, storable

_WORDS: dict[str, str] = {}  # by code
_CODE = re.compile(r"\[(\w+)\]")
_LEADING_CODES = re.compile(r"^(\[\w+\])+", re.MULTILINE)


class Reason(str):
    """Why something did or did not happen. As a string, it is the English words.

    `stored` has a line for each reason: `[code]`, `[code]: detail`, or `[code][code of its cause]: detail`.
    A line without a code, such as a mail server's reply, reads as it is.
    """

    stored: str

    def __new__(cls, stored: str) -> Self:
        stored = stored.stored if isinstance(stored, Reason) else stored
        reason = super().__new__(cls, _in_words(stored, str))
        reason.stored = stored
        return reason

    @property
    def detail(self) -> str:
        return self.stored.partition("]: ")[2]

    def is_a(self, *reasons: "Reason") -> bool:
        """Whether it has the code of one of these, with any detail."""
        return self.stored.startswith(tuple(reason.stored for reason in reasons))

    def with_detail(self, detail: object, limit: int = 2000) -> "Reason":
        """The detail may be another reason, its cause."""
        if isinstance(detail, Reason) and _CODE.match(detail.stored):
            return Reason(self.stored + detail.stored)
        text = one_line(storable(str(detail)))[:limit]
        return Reason(f"{self.stored}: {text}") if text else self

    def without_detail(self) -> "Reason":
        """Only the code, or the three digits of a mail server's reply. The rest may quote a buyer."""
        code = re.match(r"\[\w+\]|\d{3}", self.stored)
        return Reason(code[0] if code else "")

    def translated(self) -> str:
        return _in_words(self.stored, gettext)


class ReasonError(Exception):
    def __init__(self, reason: Reason) -> None:
        super().__init__(reason)
        self.reason = reason


class ReasonText(TypeDecorator[Reason]):
    """A column that holds the stored form. `Email.error.is_a(reason)` selects by code."""

    impl = Text
    cache_ok = True

    class Comparator(TypeDecorator.Comparator[Reason], Text.Comparator[Reason]):
        def is_a(self, reason: Reason) -> ColumnOperators:
            return self.startswith(reason.stored, autoescape=True)

    comparator_factory = Comparator

    def process_bind_param(self, value: str | None, dialect: Dialect) -> Any:
        return stored_form(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> Reason | None:
        return None if value is None else Reason(value)


def coded(code: str, words: str) -> Reason:
    """Defines a reason. Rows hold the code, so changing a code takes a migration."""
    if _WORDS.setdefault(code, words) != words:
        raise ValueError(f"Two reasons have the code {code}")
    return Reason(f"[{code}]")


def joined(reasons: Iterable[Reason | None]) -> Reason:
    return Reason("\n".join(reason.stored for reason in reasons if reason))


def stored_form(value: Any) -> Any:
    return value.stored if isinstance(value, Reason) else value


def _in_words(stored: str, translate: Callable[[str], str]) -> str:
    def words(codes: re.Match[str]) -> str:
        return ": ".join(translate(_WORDS.get(code, f"[{code}]")) for code in _CODE.findall(codes[0]))

    return _LEADING_CODES.sub(words, stored)
