"""Arithmetic in exact decimals, and `money`."""

import math
import operator
import re
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Decimal, InvalidOperation, localcontext
from functools import lru_cache
from typing import Any

from babel.numbers import format_currency
from liquid.exceptions import FilterArgumentError
from liquid.filter import with_context

from pm.content.limits import within_limits

Number = int | Decimal
_LEADING_NUMBER = re.compile(r"\s*([-+]?(?:\d*\.\d+|\d+))")


class Fractional(Decimal):
    """An exact decimal that prints as Liquid prints a float: 39.8 and 40.0."""

    def __str__(self) -> str:
        return str(float(self))


def number(value: object) -> Number:
    """Text counts as the number that it starts with, and anything else as 0."""
    if isinstance(value, Decimal) or type(value) is int:
        return value
    if isinstance(value, float):
        return Decimal(str(value))
    if isinstance(value, str) and (match := _LEADING_NUMBER.match(value)):
        amount = within_limits(Decimal(match[1]))
        return amount if "." in match[1] else int(amount)
    return 0


def result(value: Number) -> Number:
    return value if isinstance(value, int) else Fractional(value or 0)  # never -0.0


def _arithmetic(operation: Callable[..., Number]) -> Callable[..., Number]:
    return lambda left, right: result(operation(number(left), number(right)))


def _divided_by(left: Number, right: Number) -> Number:
    if not right:
        raise FilterArgumentError("divided_by: can't divide by 0", token=None)
    return left // right if isinstance(left, int) and isinstance(right, int) else within_limits(Decimal(left) / right)


def _modulo(left: Number, right: Number) -> Number:
    if not right:
        raise FilterArgumentError("modulo: can't divide by 0", token=None)
    return left - right * math.floor(_divided_by(left, right))


def _round(value: object, digits: object = 0) -> Number:
    amount, places = number(value), int(number(digits))
    if places > 0 and isinstance(amount, int):
        return amount
    rounded = Decimal(amount).scaleb(places).to_integral_value(ROUND_HALF_UP).scaleb(-places)
    return Fractional(rounded) if places > 0 else int(rounded)


@with_context
def _money(value: object, currency: object = None, *, context: Any) -> str:
    try:
        amount = value if isinstance(value, Decimal) else Decimal(str(value))
    except InvalidOperation:
        return ""
    return _formatted_money(amount, str(currency or context.formats.currency), context.formats.locale)


@lru_cache(maxsize=4096)
def _formatted_money(amount: Decimal, currency: str, locale: str) -> str:
    with localcontext(rounding=ROUND_HALF_UP):
        return format_currency(amount, currency, locale=locale)


FILTERS: dict[str, Callable[..., object]] = {
    "abs": lambda value: result(max(number(value), -number(value))),
    "at_least": _arithmetic(max),
    "at_most": _arithmetic(min),
    "ceil": lambda value: math.ceil(number(value)),
    "divided_by": _arithmetic(_divided_by),
    "floor": lambda value: math.floor(number(value)),
    "minus": _arithmetic(operator.sub),
    "modulo": _arithmetic(_modulo),
    "money": _money,
    "plus": _arithmetic(operator.add),
    "round": _round,
    "times": _arithmetic(operator.mul),
}
