"""Adjusts a parsed template where the library has no setting: exact decimals, `blank`, and the size of a range."""

from collections.abc import Iterable

from liquid import Node, RenderContext
from liquid.builtin.expressions.logical import EqExpression, NeExpression
from liquid.builtin.expressions.primitive import Blank, FloatLiteral, RangeLiteral
from liquid.expression import Expression

from pm.content.filters.lists import is_nil
from pm.content.filters.numbers import Fractional, number
from pm.content.limits import check_count, within_limits


def adjust(nodes: Iterable[Node], context: RenderContext) -> None:
    for node in nodes:
        for expression in node.expressions():
            _adjust(expression)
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
