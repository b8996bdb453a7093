"""The language and the time zone of a page, and the filters that follow them."""

from datetime import UTC, date, datetime, time, timedelta, tzinfo
from decimal import Decimal
from functools import cache
from typing import cast
from zoneinfo import ZoneInfo

from babel import Locale, dates
from flask import Flask, has_request_context, request
from flask_babel import Babel, format_currency, format_decimal, format_timedelta, get_locale, get_timezone
from markupsafe import Markup

from pm import clock
from pm.extensions.language import bundled, known_locale
from pm.orders.models import Order
from pm.outbox.reasons import IN_DOUBT
from pm.stores.lookup import stores_by_id
from pm.web.access import visitor
from pm.web.http.headers import is_from_program

NOTHING = "–"


def init_localisation(app: Flask) -> None:
    folder = str(bundled("translations"))
    Babel(app, default_translation_directories=folder, locale_selector=_locale, timezone_selector=_timezone)
    app.jinja_env.globals.update(page_language=lambda: str(get_locale()).replace("_", "-"))
    app.jinja_env.filters.update(
        when=when,
        short_when=short_when,
        day=day,
        ago=ago,
        number=number,
        money=money,
        file_size=file_size,
    )
    app.jinja_env.tests.update(in_doubt=lambda error: error and error.is_a(*IN_DOUBT))


@cache
def languages() -> list[str]:
    """English, and each language that has a catalogue."""
    return ["en", *sorted({path.parts[-3] for path in bundled("translations").glob("*/LC_MESSAGES/*.[pm]o")} - {"en"})]


def browser_locale() -> str:
    """The browser's first language that has a catalogue. Its region is kept, for the form of dates and numbers."""
    wishes = (known_locale(wish) for wish, quality in request.accept_languages[:10] if quality)
    return next((wish for wish in wishes if wish and Locale.parse(wish).language in languages()), "en")


def _locale() -> str | None:
    if not has_request_context() or is_from_program(request):
        return None
    return user.locale if (user := visitor()) and user.locale else browser_locale()


def _timezone() -> tzinfo:
    return ZoneInfo(user.timezone) if has_request_context() and (user := visitor()) else UTC


def user_timezone() -> tzinfo:
    return cast(tzinfo, get_timezone())


def today() -> date:
    return clock.now().astimezone(user_timezone()).date()


def last_days(count: int) -> list[date]:
    """Oldest first, and ending with today."""
    last = today()
    return [last - timedelta(days=back) for back in reversed(range(count))]


def span_of_days(first: date | None, last: date | None) -> tuple[datetime, datetime]:
    """From the start of the first day to the end of the last. A missing day leaves that end open."""
    return start_of_day(first or date(1900, 1, 1)), start_of_day(last + timedelta(days=1) if last else date(3000, 1, 1))


def start_of_day(value: date) -> datetime:
    """When that day begins for the user."""
    return datetime.combine(value, time(), user_timezone())


def when(moment: datetime | None) -> str:
    return _time_element(moment, f"{day(moment)}, {_time_of_day(moment, 'short')}") if moment else NOTHING


def short_when(moment: datetime | None) -> str:
    """For a narrow column: without the year if it is this one."""
    if not moment or (local := moment.astimezone(user_timezone())).year != clock.now().year:
        return when(moment)
    short_day = dates.format_skeleton("MMMd", local, locale=get_locale()).replace(" ", "\N{NO-BREAK SPACE}")
    return _time_element(moment, f"{short_day}, {_time_of_day(moment, 'short')}")


def ago(moment: datetime | None) -> str:
    """Such as "3 minutes ago" or "in 2 hours"."""
    return _time_element(moment, format_timedelta(moment - clock.now(), add_direction=True)) if moment else NOTHING


def day(value: date | None) -> str:
    if isinstance(value, datetime):
        value = value.astimezone(user_timezone()).date()
    return dates.format_date(value, locale=get_locale()) if value else NOTHING


def number(value: float | None) -> str:
    return NOTHING if value is None else str(format_decimal(value))


def money(amount: str | None, order: Order) -> str:
    """In the order's currency, else in its store's."""
    currency = order.currency or getattr(stores_by_id().get(order.store_id), "currency", "")
    return str(format_currency(Decimal(amount), currency)) if amount else NOTHING


def file_size(size: int) -> str:
    if size < 1024 * 1024:
        return f"{number(-(-size // 1024))}\N{NO-BREAK SPACE}KB"
    return f"{number(round(size / 1024 / 1024, 1))}\N{NO-BREAK SPACE}MB"


def _time_of_day(moment: datetime, length: str) -> str:
    return dates.format_time(moment, length, tzinfo=user_timezone(), locale=get_locale())


def _time_element(moment: datetime, text: str) -> Markup:
    exact = f"{day(moment)}, {_time_of_day(moment, 'long')}"
    return Markup('<time datetime="{}" title="{}">{}</time>').format(moment.isoformat("T", "seconds"), exact, text)
