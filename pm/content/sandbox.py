"""Liquid, with limits on time and size, no access to files, and filters that follow the buyer's locale."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal, InvalidOperation
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

from babel.dates import format_datetime
from babel.numbers import format_currency
from liquid import BoundTemplate, Environment, RenderContext
from liquid.builtin.expressions.primitive import RangeLiteral
from liquid.exceptions import LiquidError, ResourceLimitError
from liquid.filter import with_context
from liquid.token import Token

MAX_SOURCE_BYTES = 256 * 1024
MAX_OUTPUT_BYTES = 2 * 1024 * 1024
MAX_RANGE = 10_000
MAX_SECONDS = 2


class TemplateError(Exception):
    def __init__(self, error: Exception) -> None:
        token = error.token if isinstance(error, LiquidError) else None
        self.line = token.source.count("\n", 0, token.start_index) + 1 if token and token.start_index >= 0 else None
        self.cause = str(error.message if isinstance(error, LiquidError) else error)[:300]
        super().__init__(f"line {self.line}: {self.cause}" if self.line else self.cause)


@dataclass(frozen=True)
class Formats:
    locale: str
    currency: str
    timezone: str


def parse(source: str, html: bool = True) -> BoundTemplate:
    try:
        return _parse(source, html)
    except (LiquidError, RecursionError) as error:
        raise TemplateError(error) from error


def render(source: str, variables: Mapping[str, object], formats: Formats, html: bool = True) -> str:
    """Values are escaped if the result is HTML, and literal otherwise."""
    template = parse(source, html)
    context = _Context(template, variables, formats)
    output = context.get_buffer()
    try:
        template.render_with_context(context, output)
    except (LiquidError, ArithmeticError, LookupError, ValueError, TypeError, RecursionError) as error:
        raise TemplateError(error) from error
    return output.getvalue()


def _past_limit(what: str) -> ResourceLimitError:
    return ResourceLimitError(f"past the limit of {what}", token=None)


class _Context(RenderContext):
    def __init__(self, template: BoundTemplate, variables: Mapping[str, object], formats: Formats) -> None:
        self.formats = formats
        self._unwatched_until = time.monotonic() + 0.02  # the thread's clock is a system call, which most never need
        self._deadline = 0.0
        super().__init__(template, globals=variables)

    @property
    def disabled_tags(self) -> list[str]:
        """Liquid reads this before every tag, so the time limit is checked here."""
        self._check_time()
        return []

    @disabled_tags.setter
    def disabled_tags(self, _tags: list[str]) -> None:
        pass

    def filter(self, name: str, token: Token | None) -> Callable[..., object]:
        """Liquid measures what is written or assigned, but not what grows inside a chain of filters."""
        self._check_time()
        function = super().filter(name, token)

        def bounded(value: Any, *args: Any, **kwargs: Any) -> object:
            if _growth(name, value, args) > MAX_OUTPUT_BYTES:
                raise _past_limit("2 MB of output")
            return _within_limits(function(value, *args, **kwargs))

        return bounded

    def _check_time(self) -> None:
        # Only this thread's own time counts, so that a busy host fails no template.
        if time.monotonic() > self._unwatched_until:
            self._deadline = self._deadline or time.thread_time() + MAX_SECONDS
            if time.thread_time() > self._deadline:
                raise _past_limit(f"{MAX_SECONDS} seconds of rendering")


def _growth(name: str, value: Any, args: tuple[Any, ...]) -> int:
    """Estimates the size of the result of the two filters that multiply their inputs, before they run."""
    if name == "join" and args and isinstance(value, list | range):
        return len(value) * len(str(args[0]))
    if name == "replace" and len(args) > 1:
        return str(value).count(str(args[0])) * len(str(args[1]))
    return 0


def _within_limits(value: object) -> object:
    if isinstance(value, str) and len(value) > MAX_OUTPUT_BYTES:
        raise _past_limit("2 MB of output")
    if isinstance(value, list | range) and value[MAX_RANGE:]:
        raise _past_limit(f"{MAX_RANGE:,} in a range or list")
    if isinstance(value, int) and value.bit_length() > 1024:
        raise _past_limit("300 digits in a number")
    return value


# The library has no setting for the size of a range.
_make_range = RangeLiteral._make_range
RangeLiteral._make_range = lambda *args: _within_limits(_make_range(*args))  # type: ignore[method-assign, assignment]


@with_context
def _money(value: object, currency: object = None, *, context: _Context) -> str:
    try:
        amount = Decimal(str(value))
    except InvalidOperation:
        return ""
    return _formatted_money(amount, str(currency or context.formats.currency), context.formats.locale)


@lru_cache(maxsize=4096)
def _formatted_money(amount: Decimal, currency: str, locale: str) -> str:
    return format_currency(amount, currency, locale=locale)


@with_context
def _datetime(value: object, format: object = "medium", *, context: _Context) -> str:
    if not value:
        return ""
    moment = value if isinstance(value, datetime) else datetime.fromisoformat(str(value))
    return format_datetime(moment, str(format), ZoneInfo(context.formats.timezone), context.formats.locale)


class _Liquid(Environment):
    output_stream_limit = MAX_OUTPUT_BYTES
    local_namespace_limit = 8 * MAX_OUTPUT_BYTES

    def setup_tags_and_filters(self, *, extra: bool = False) -> None:
        super().setup_tags_and_filters()
        del self.tags["include"], self.tags["render"], self.filters["safe"]
        self.filters.update(money=_money, datetime=_datetime)


_ENVIRONMENTS = {html: _Liquid(autoescape=html) for html in (True, False)}


@lru_cache(maxsize=128)
def _parse(source: str, html: bool) -> BoundTemplate:
    return _ENVIRONMENTS[html].from_string(source)
