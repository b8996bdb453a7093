"""`date` and `datetime`, in the store's time zone and the buyer's language."""

import re
from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

from babel.dates import format_datetime, get_day_names, get_month_names
from liquid.builtin.filters.misc import date as library_date
from liquid.filter import with_context

from pm.content.limits import check_count
from pm.content.markup import characters, mask, unmask

_TIMESTAMP = re.compile(r"-?\d+(\.\d+)?")
_DIRECTIVE = re.compile(r"%([-_0^#:]?\d{0,2})([a-zA-Z%])")
_DAY_OF_MONTH = re.compile(r"%[-_0]?[de]")
_LONGEST_DATE = 100  # characters; guessing at a longer text is slow


@with_context
def _date(value: object, format: object, *, context: Any) -> object:
    moment, pattern = _moment(value, context), mask(format)
    if not moment or not pattern:
        return value
    check_count(pattern.count("%"))
    # Languages such as Polish decline a month's name after a day.
    form = "format" if _DAY_OF_MONTH.search(pattern) else "stand-alone"
    return unmask(_DIRECTIVE.sub(lambda found: _directive(found, moment, context.formats.locale, form), pattern))


@with_context
def _datetime(value: object, format: object = "medium", *, context: Any) -> object:
    moment = _moment(value, context)
    return format_datetime(moment, str(format), moment.tzinfo, context.formats.locale) if moment else value


def _moment(value: object, context: Any) -> datetime | None:
    """Returns the value in the store's time zone, or None if it is no date. A time without a zone is the store's."""
    zone = ZoneInfo(context.formats.timezone)
    try:
        moment = value if isinstance(value, datetime) else _read(characters(value).strip(), zone, context)
        return moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)
    except (ValueError, ArithmeticError, OSError):
        return None


def _read(text: str, zone: ZoneInfo, context: Any) -> datetime:
    if text.lower() in ("now", "today"):
        return datetime.now(zone)
    if len(text) > _LONGEST_DATE:
        raise ValueError("too long for a date")
    if _TIMESTAMP.fullmatch(text) and len(text) != len("20270105"):
        return datetime.fromtimestamp(int(Decimal(text)), zone)
    try:
        return datetime.fromisoformat(text)
    except ValueError:  # the library also reads forms such as "March 14, 2027"
        return datetime.fromisoformat(library_date(text, "%Y-%m-%dT%H:%M:%S%z", environment=context.env))


def _directive(found: re.Match[str], moment: datetime, locale: str, form: str) -> str:
    flag, letter = found.groups()
    match letter:
        case "A" | "a" | "B" | "b" | "h":
            name = _names(letter, form, locale)[moment.weekday() if letter in "Aa" else moment.month]
            return mask(name.upper() if flag in ("^", "#") else name)
        case "s":  # strftime would count in the server's time zone
            return str(int(moment.timestamp()))
        case "L":
            return f"{moment.microsecond // 1000:03}"
        case "z" if flag == ":":
            return f"{moment:%z}"[:3] + ":" + f"{moment:%z}"[3:]
    return moment.strftime(found[0])


@lru_cache(maxsize=512)
def _names(letter: str, form: Any, locale: str) -> dict[int, str]:
    names = get_day_names if letter in "Aa" else get_month_names
    return dict(names("wide" if letter.isupper() else "abbreviated", form, locale))


FILTERS: dict[str, Callable[..., object]] = {"date": _date, "datetime": _datetime}
