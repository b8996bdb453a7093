"""What a template writes for one buyer, with the author's text and the buyer's values kept apart."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from liquid import BoundTemplate

from pm.content.quick.run import Run, Unusual
from pm.content.quick.tags import Compiler
from pm.content.quick.writing import Step, joined
from pm.content.sandbox import Formats, TemplateError, parse


class Outline(NamedTuple):
    shape: tuple[str | None, ...]  # None where a value goes. Buyers who took the same branches have the same shape.
    values: list[str]  # text that is not escaped yet, and never empty

    def text(self) -> str:
        """Raises Unusual."""
        return joined(self.shape, self.values)


def outline_of(source: str, variables: Mapping[str, object], formats: Formats, html: bool = True) -> Outline:
    """Raises Unusual."""
    if not (compiled := _compiled(source, html)):
        raise Unusual
    template, steps = compiled
    run = Run(template, variables, formats)
    try:
        for step in steps:
            step(run)
    except Exception as error:  # the sandbox meets it too, and puts it into words
        raise Unusual from error
    return Outline(tuple(run.pieces), run.values)


@lru_cache(maxsize=128)
def may_read_lines(source: str, html: bool) -> bool:
    """`order.lines` is slow to make, and few templates want it. One can also reach it as in `order[name]`."""
    if not (compiled := _compiled(source, html)):
        return True
    paths = (use.segments for uses in compiled[0].analyze().variables.values() for use in uses)
    return any(map(_may_lead_to_lines, paths))


def _may_lead_to_lines(path: Sequence[object]) -> bool:
    root, key = (*path, None)[:2]
    return not isinstance(root, str) or (root == "order" and (key == "lines" or not isinstance(key, str)))


@lru_cache(maxsize=128)
def _compiled(source: str, html: bool) -> tuple[BoundTemplate, list[Step]] | None:
    try:
        template = parse(source, html)
        return template, Compiler(template.env).steps(template.nodes)
    except (Unusual, TemplateError, RecursionError, KeyError):  # the last is an unknown filter
        return None
