"""Adjusts a parsed template where the library has no setting: exact decimals, `blank`, dates, a range's size."""

from collections.abc import Iterable
from datetime import date, datetime

from liquid import Node, RenderContext
from liquid.builtin.expressions.logical import (
    EqExpression,
    GeExpression,
    GtExpression,
    LeExpression,
    LtExpression,
    NeExpression,
)
from liquid.builtin.expressions.primitive import Blank, FloatLiteral, RangeLiteral
from liquid.builtin.tags.case_tag import MultiExpressionBlockNode
from liquid.expression import Expression

from pm.content.filters.lists import is_nil
from pm.content.filters.numbers import Fractional, number
from pm.content.limits import check_count, within_limits


def adjust(nodes: Iterable[Node], context: RenderContext) -> None:
    for node in nodes:
        for expression in node.expressions():
            _adjust(expression)
        when = node.expression if isinstance(node, MultiExpressionBlockNode) else None
        if when and any(isinstance(choice, Blank) for choice in when.expressions):
            when.left = _MaybeBlank(when.left)
        adjust(node.children(context), context)


def _adjust(expression: Expression) -> None:
    for child in expression.children():
        _adjust(child)
    match expression:
        case FloatLiteral():
            expression.value = within_limits(Fractional(expression.token.value))  # type: ignore[assignment]
        case RangeLiteral():
            expression.stop = _RangeEnd(expression.stop, expression.start)
        case EqExpression(right=Blank()) | NeExpression(right=Blank()):
            expression.left = _MaybeBlank(expression.left)
        case EqExpression(left=Blank()) | NeExpression(left=Blank()):
            expression.right = _MaybeBlank(expression.right)
        case LtExpression() | LeExpression() | GtExpression() | GeExpression():
            expression.left, expression.right = _MaybeDate(expression.left), _MaybeDate(expression.right)


class _Wrapper(Expression):
    def __init__(self, inner: Expression) -> None:
        super().__init__(inner.token)
        self.inner = inner

    def __str__(self) -> str:
        return str(self.inner)

    def children(self) -> list[Expression]:
        return [self.inner]


class _MaybeBlank(_Wrapper):
    """In Shopify's Liquid, nil and false are blank too."""

    def evaluate(self, context: RenderContext) -> object:
        value = self.inner.evaluate(context)
        return "" if value is False or is_nil(value) else value


class _MaybeDate(_Wrapper):
    """The library orders only numbers and texts. As text, a date also compares with one such as "2027-01-05"."""

    def evaluate(self, context: RenderContext) -> object:
        value = self.inner.evaluate(context)
        if isinstance(value, datetime):
            return f"{value:%Y-%m-%d %H:%M:%S}"
        return value.isoformat() if isinstance(value, date) else value


class _RangeEnd(_Wrapper):
    def __init__(self, inner: Expression, start: Expression) -> None:
        super().__init__(inner)
        self.start = start

    def evaluate(self, context: RenderContext) -> int:
        end = int(number(self.inner.evaluate(context)))
        check_count(end - self._first(context) + 1)
        return end

    def _first(self, context: RenderContext) -> int:
        """Reads the start as the library does: what is no whole number counts as 0."""
        if isinstance(self.start, RangeLiteral):  # evaluating nested ranges twice would take exponential time
            return 0
        try:
            return int(self.start.evaluate(context))  # type: ignore[call-overload, no-any-return]
        except (TypeError, ValueError):
            return 0
