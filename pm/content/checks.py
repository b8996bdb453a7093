"""Finds mistakes in Liquid: broken syntax, unknown variables, and other tools' merge tags."""

import re
from collections.abc import Iterator
from typing import Any

from flask_babel import gettext as _
from liquid import RenderContext
from liquid.builtin.content import ContentNode

from pm.content import sandbox
from pm.content.limits import MAX_SOURCE_BYTES
from pm.errors import UserError

_ITEM = dict.fromkeys(("sku", "name", "qty", "price", "total", "attributes", "brand", "url", "image_url", "categories"))
# What templates may use. A list stands for a list of such things; None for a value that is not looked into.
VARIABLES: dict[str, Any] = {
    "order": dict.fromkeys(("number", "placed_at", "total", "currency", "country", "attributes"))
    | {"lines": [_ITEM], "documents_url": None, "response_url": None},
    "customer": dict.fromkeys(("email", "first_name", "last_name", "name")),
    "items": [_ITEM],
    "documents": [dict.fromkeys(("title", "file_name", "revision", "url", "version", "linked"))],
    "shipment": {"id": None, "tracking": [dict.fromkeys(("carrier", "number", "url"))]},
    "invoice": dict.fromkeys(("id", "number")),
    "store": dict.fromkeys(("name", "url")),
    "rule": {"name": None},
    "now": None,
    "today": None,
}
# Other mail tools' placeholders: *|FNAME|*, %%name%%, %FIRSTNAME%, [[name]], ${name}, [FIRST_NAME] and {first_name}.
_MERGE_TAG = re.compile(
    r"""\*\|[^|\n]{1,60}\|\*
    | %%[A-Za-z][\w .]{1,60}%%
    | (?<![\w%])%(?![0-9A-Fa-f]{2}(?:%|[^A-Z]))[A-Za-z][\w.]{2,60}%  # but not the escapes in a URL
    | \[\[[A-Za-z][\w .]{1,60}\]\]
    | \[(?i:(?:first|last)[_ ]?name|[fl]name)\]
    | \$?\{[A-Za-z][\w.]{1,60}\}""",
    re.VERBOSE,
)


def check_syntax(source: str) -> str:
    if len(source.encode()) > MAX_SOURCE_BYTES:
        raise UserError(_("Shorten this to the limit of 256 KB."))
    try:
        template = sandbox.parse(source)
    except sandbox.TemplateError as error:
        line = error.line or source.rstrip().count("\n") + 1
        raise UserError(_("Correct line %(line)s: %(cause)s.", line=line, cause=error.cause)) from None
    for name, places in template.analyze().filters.items():
        if name not in template.env.filters:
            line = source.count("\n", 0, places[0].index) + 1
            raise UserError(_("Correct line %(line)s: there is no filter %(name)s.", line=line, name=name))
    return source


def merge_tags(source: str) -> list[str]:
    template = sandbox.parse(source)
    nodes = _all_nodes(template.nodes, RenderContext(template))
    return [tag for node in nodes if isinstance(node, ContentNode) for tag in _MERGE_TAG.findall(node.text)]


def unknown_variables(source: str) -> list[str]:
    """Returns paths such as `order.nubmer`, which would render as nothing."""
    template = sandbox.parse(source)
    analysis = template.analyze()
    shapes = dict(VARIABLES)
    for name, iterable in _loops(template.nodes, RenderContext(template)):
        shape = _shape_at(shapes, [*iterable, 0]) or None
        shapes[name] = shape if shapes.get(name, shape) == shape else None
    shapes.update(dict.fromkeys(analysis.locals))
    used = (variable for uses in analysis.variables.values() for variable in uses)
    unknown = (
        variable
        for variable in used
        if isinstance(variable.segments[0], str)  # in `[name]`, the variable is only known when rendering
        and variable.segments[0] in (shapes.keys() | analysis.globals.keys())
        and _shape_at(shapes, variable.segments) is False
    )
    return sorted(set(map(str, unknown)))


def _all_nodes(nodes: Any, context: RenderContext) -> Iterator[Any]:
    for node in nodes:
        yield node
        yield from _all_nodes(node.children(context), context)


def _loops(nodes: Any, context: RenderContext) -> Iterator[tuple[str, list[Any]]]:
    for node in _all_nodes(nodes, context):
        if iterable := getattr(getattr(node, "expression", None), "iterable", None):
            yield str(node.expression.identifier), getattr(iterable, "path", [None])


def _shape_at(shape: Any, path: list[Any]) -> Any:
    """Returns the part of VARIABLES at the path, or False if there is none."""
    for segment in path:
        if shape is None or segment == "size" or not isinstance(segment, str | int):
            return None
        if isinstance(shape, list):
            shape = shape[0] if isinstance(segment, int) or segment in ("first", "last") else False
        else:
            shape = shape.get(segment, False)
        if shape is False:
            break
    return shape
