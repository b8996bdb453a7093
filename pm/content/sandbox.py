"""Liquid, with limits on time and size, no access to files, and filters that follow the buyer's locale."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import DecimalException
from functools import lru_cache
from typing import Any, TextIO

from liquid import BoundTemplate, Environment, RenderContext
from liquid.builtin.tags.capture_tag import CaptureNode, CaptureTag
from liquid.exceptions import FilterArgumentError, LiquidError
from liquid.token import Token

from pm.content.expressions import adjust
from pm.content.filters import dates, lists, numbers, text
from pm.content.limits import MAX_OUTPUT_BYTES, TimeLimit, within_limits
from pm.content.markup import from_html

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


class _Context(RenderContext):
    def __init__(self, template: BoundTemplate, variables: Mapping[str, object], formats: Formats) -> None:
        self.formats = formats
        self._check_time = TimeLimit(MAX_SECONDS).check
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
            try:
                return within_limits(function(value, *args, **kwargs))
            except (TypeError, DecimalException) as error:  # Python's own words would mean nothing to the author
                raise FilterArgumentError(f"{name} cannot work with these arguments", token=token) from error

        return bounded


class _HtmlCaptureNode(CaptureNode):
    """The library would keep the escaped output, and filters would then see entities in place of characters."""

    def render_to_output(self, context: RenderContext, buffer: TextIO) -> int:
        captured = context.get_buffer(buffer)
        self.block.render(context, captured)
        context.assign(self.name, from_html(captured.getvalue()))
        return 0


class _HtmlCaptureTag(CaptureTag):
    node_class = _HtmlCaptureNode


class _Liquid(Environment):
    output_stream_limit = MAX_OUTPUT_BYTES
    local_namespace_limit = 8 * MAX_OUTPUT_BYTES

    def setup_tags_and_filters(self, *, extra: bool = False) -> None:
        super().setup_tags_and_filters()
        del self.tags["include"], self.tags["render"], self.filters["safe"]
        self.filters.update(dates.FILTERS | lists.FILTERS | numbers.FILTERS | text.FILTERS)


_ENVIRONMENTS = {True: _Liquid(autoescape=True), False: _Liquid()}
_ENVIRONMENTS[True].add_tag(_HtmlCaptureTag)


@lru_cache(maxsize=128)
def _parse(source: str, html: bool) -> BoundTemplate:
    template = _ENVIRONMENTS[html].from_string(source)
    adjust(template.nodes, RenderContext(template))
    return template
