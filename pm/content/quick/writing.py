"""Closures that write: the author's text, a value, and what is captured or dropped in place of being printed."""

import re
from collections.abc import Callable, Sequence

from liquid.stringify import to_liquid_string
from markupsafe import escape

from pm.content.markup import characters, from_html
from pm.content.quick.expressions import Evaluate
from pm.content.quick.run import Run, Unusual

Step = Callable[[Run], None]
_CHANGED_OR_REFUSED = re.compile("[\r\ud800-\udfff]")  # by the library's buffer


def write_text(written: str) -> Step:
    text = written.replace("\r\n", "\n").replace("\r", "\n")  # as the library's buffer does

    def step(run: Run) -> None:
        run.spend(len(text))
        run.pieces.append(text)

    return step


def write_value(evaluate: Evaluate) -> Step:
    def step(run: Run) -> None:
        value = evaluate(run)
        if text := value if type(value) is str else _as_text(value, run.autoescape):
            run.spend(len(text))
            run.pieces.append(None)
            run.values.append(text)

    return step


def silenced(steps: Sequence[Step]) -> Step:
    def step(run: Run) -> None:
        _written_apart(run, steps)

    return step


def captured(steps: Sequence[Step]) -> Evaluate:
    def evaluate(run: Run) -> str:
        pieces, values = _written_apart(run, steps)
        return from_html(joined(pieces, [*map(escape, values)])) if run.autoescape else joined(pieces, values)

    return evaluate


def joined(pieces: Sequence[str | None], values: Sequence[str]) -> str:
    remaining = iter(values)
    text = "".join([next(remaining) if piece is None else piece for piece in pieces])
    if _CHANGED_OR_REFUSED.search(text):
        raise Unusual
    return text


def _as_text(value: object, is_html: bool) -> str:
    if type(value) is int:
        return str(value)
    text = characters(value)
    if is_html and isinstance(value, str | list) and to_liquid_string(value, autoescape=True) != escape(text):
        raise Unusual  # it holds the author's markup
    return text


def _written_apart(run: Run, steps: Sequence[Step]) -> tuple[list[str | None], list[str]]:
    outer = run.pieces, run.values
    run.pieces, run.values = [], []
    for step in steps:
        step(run)
    written = run.pieces, run.values
    run.pieces, run.values = outer
    return written
