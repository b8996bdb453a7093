"""Reads numbers and dates that can be ambiguous, such as 03/04/2026. The rest of the file decides their meaning."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from functools import cache, lru_cache
from typing import Generic, TypeVar

from babel.dates import get_month_names

from pm import clock
from pm.spreadsheets.cells import Cell
from pm.spreadsheets.problems import Unreadable
from pm.text import translatable

T = TypeVar("T")

DATE_ORDERS = ("dmy", "mdy", "ymd")
DECIMAL_MARKS = (".", ",")


class Convention(Generic[T]):
    """Narrows the ways to read a file's values, such as day or month first, as it sees more of them."""

    def __init__(self, readings: Callable[[Cell], Mapping[str, T]], ways: Iterable[str]) -> None:
        self._readings, self.ways = readings, tuple(ways)
        self._settled_in: int | None = None

    def see(self, cell: Cell, row: int) -> None:
        readings = self._readings(cell)
        ways = tuple(way for way in self.ways if way in readings)
        if not ways and self._settled_in:
            message = translatable("Row %(other)s uses a different format. Use one format for the whole column.")
            raise Unreadable(message, other=self._settled_in)
        if not ways:
            raise Unreadable(translatable("This date does not fit the order of day and month that you chose."))
        if ways != self.ways:
            self.ways, self._settled_in = ways, row

    def read(self, cell: Cell) -> T | None:
        """Returns the cell's value, or None if it is still ambiguous. Call `see` on every value first."""
        readings = self._readings(cell)
        meanings = {readings[way] for way in self.ways}
        return meanings.pop() if len(meanings) == 1 else None


_NUMBERS = {
    mark: re.compile(rf"(\d+|[1-9]\d{{0,2}}([{other}\s'’]\d{{3}})+)?([{mark}]\d+)?(?<=\d)(e[+-]?\d\d?)?", re.I)
    for mark, other in (".,", ",.")
}


@lru_cache(maxsize=4096)
def number_readings(cell: Cell) -> Mapping[str, Decimal]:
    """Returns the cell's value for each decimal mark that fits it."""
    readings = {}
    for mark, spelling in _NUMBERS.items():
        if isinstance(cell, float):
            readings[mark] = Decimal(repr(cell))
        elif isinstance(cell, str) and spelling.fullmatch(cell):
            readings[mark] = Decimal(re.sub(rf"[^\d{mark}eE+-]", "", cell).replace(",", "."))
    if readings := {mark: number for mark, number in readings.items() if number.is_finite() and 0 <= number <= 10**12}:
        return readings
    raise Unreadable(translatable("Enter a number that is not negative, such as 2 or 1.5."))


_TIME = re.compile(
    r"(?:T|,? (?:at |um )?)(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)? ?(?:([AP])\.?M\.?|UHR)?"
    r" ?(Z|UTC|GMT)? ?(?:([+-])(\d\d?):?(\d\d)?)?$",
    re.I,
)
_DAY_IN_DIGITS = re.compile(r"(\d{4}|\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d?)\.?|((?:19|20)\d\d)()(\d\d)(\d\d)")
_DAY_IN_WORDS = re.compile(
    r"(?:[^\W\d]+\.?, )?(?:(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[ -](?P<month>[^\W\d]+)|(?P<month2>[^\W\d]+)\.? "
    r"(?P<day2>\d\d?)(?:st|nd|rd|th)?)\.?,?[ -](?P<year>\d{4}|\d\d)"
)
_COUNT_OF_DAYS = re.compile(r"[2-6]\d{4}([.,]\d+)?")  # as a spreadsheet keeps a date
_SERIAL_ZERO = datetime.combine(date(1899, 12, 30), time())


@lru_cache(maxsize=4096)
def date_readings(cell: Cell) -> Mapping[str, datetime]:
    """Returns the cell's value for each date order that fits it, with a time zone only if the cell names one."""
    readings: dict[str, datetime] = {}
    with suppress(ValueError):
        if isinstance(cell, datetime):
            readings = dict.fromkeys(DATE_ORDERS, cell)
        elif _COUNT_OF_DAYS.fullmatch(text := " ".join(str(cell).split())):
            seconds = round(float(text.replace(",", ".")) * 86_400)
            readings = dict.fromkeys(DATE_ORDERS, _SERIAL_ZERO + timedelta(seconds=seconds))
        else:
            found = _TIME.search(text)
            days, at = (_days(text[: found.start()]), _time(found)) if found else (_days(text), time())
            readings = {order: datetime.combine(day, at) for order, day in days.items()}
    if readings and all(1900 < moment.year < 3000 for moment in readings.values()):
        return readings
    raise Unreadable(translatable("Enter a date such as 2026-03-31 or 2026-03-31 14:30."))


def _time(found: re.Match[str]) -> time:
    hour, minute, second, half, utc, sign, zone_hours, zone_minutes = found.groups()
    zone = UTC if utc else None
    if sign:
        zone = timezone(int(f"{sign}1") * timedelta(hours=int(zone_hours), minutes=int(zone_minutes or 0)))
    if half and int(hour) > 12:
        raise ValueError
    hours = int(hour) % 12 + 12 * (half in "Pp") if half else int(hour)
    return time(hours, int(minute), int(second or 0), tzinfo=zone)


@lru_cache(maxsize=4096)
def _days(text: str) -> Mapping[str, date]:
    if found := _DAY_IN_WORDS.fullmatch(text):
        month = _months().get((found["month"] or found["month2"]).lower(), 0)
        return dict.fromkeys(DATE_ORDERS, _day(found["year"], str(month), found["day"] or found["day2"]))
    if not (found := _DAY_IN_DIGITS.fullmatch(text)):
        return {}
    first, mark, second, third = (part for part in found.groups() if part is not None)
    if len(first) == 4:
        return dict.fromkeys(DATE_ORDERS, _day(first, second, third))
    ways = {"dmy": (third, second, first)}
    if mark != ".":  # where dates have dots, the day comes first
        ways["mdy"] = (third, first, second)
        if len(text) == len("26/03/31") and len(first) == len(third) == 2:
            ways["ymd"] = (first, second, third)
    days = {}
    for order, parts in ways.items():
        with suppress(ValueError):
            days[order] = _day(*parts)
    return days


def _day(year: str, month: str, day: str) -> date:
    if len(year) == 4:
        return date(int(year), int(month), int(day))
    if len(year) == 2 and 2000 + int(year) <= clock.now().year + 1:
        return date(2000 + int(year), int(month), int(day))
    raise ValueError


@cache
def _months() -> Mapping[str, int]:
    return {"sept": 9, "mrz": 3} | {
        name.lower().rstrip("."): number
        for language in ("de", "es", "fr", "it", "nl", "pt", "en")
        for names in (get_month_names("wide", locale=language), get_month_names("abbreviated", locale=language))
        for number, name in names.items()
    }
