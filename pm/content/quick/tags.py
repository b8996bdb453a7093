"""Closures for a template's text, its outputs and the common tags."""

import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from liquid import Environment, Node
from liquid.ast import BlockNode
from liquid.builtin.content import ContentNode
from liquid.builtin.output import OutputNode
from liquid.builtin.tags.assign_tag import AssignNode
from liquid.builtin.tags.capture_tag import CaptureNode
from liquid.builtin.tags.comment_tag import CommentNode
from liquid.builtin.tags.for_tag import ForLoop, ForNode
from liquid.builtin.tags.if_tag import IfNode
from liquid.builtin.tags.liquid_tag import LiquidNode
from liquid.builtin.tags.unless_tag import UnlessNode
from liquid.stringify import to_liquid_string
from markupsafe import escape

from pm.content.markup import characters, from_html
from pm.content.quick.expressions import Evaluate, evaluator
from pm.content.quick.run import Run, Unusual

Step = Callable[[Run], None]
_CHANGED_OR_REFUSED = re.compile("[\r\ud800-\udfff]")  # by the library's buffer
_MAX_NESTED_LOOPS = 8  # the library has a limit of its own


@dataclass(frozen=True)
class Compiler:
    env: Environment
    loop_names: tuple[str, ...] = ()  # of the loops around the nodes

    def steps(self, nodes: Sequence[Node]) -> list[Step]:
        """Raises Unusual for a tag that has no closure."""
        return [self._step(node) for node in nodes if not isinstance(node, CommentNode)]

    def _step(self, node: Node) -> Step:
        match node:
            case ContentNode():
                return _text(node.text.replace("\r\n", "\n").replace("\r", "\n"))  # as the library's buffer does
            case OutputNode():
                return self._output(evaluator(node.expression, self.env))
            case IfNode() | UnlessNode():
                return self._choice(node)
            case ForNode() if len(self.loop_names) < _MAX_NESTED_LOOPS:
                return self._loop(node)
            case AssignNode():
                return self._assignment(str(node.name), evaluator(node.expression, self.env))
            case CaptureNode():
                return self._assignment(str(node.name), self._captured(self._block(node.block)))
            case LiquidNode():
                return _all(self._block(node.block))
        raise Unusual

    def _block(self, block: BlockNode | None) -> list[Step]:
        """Liquid prints nothing for a block of white space and silent tags."""
        return [] if not block else [_silent(self.steps(block.nodes))] if block.blank else self.steps(block.nodes)

    def _output(self, evaluate: Evaluate) -> Step:
        is_html = self.env.autoescape

        def step(run: Run) -> None:
            value = evaluate(run)
            text = value if type(value) is str else _as_text(value, is_html)
            if text:
                run.spend(len(text))
                run.pieces.append(None)
                run.values.append(text)

        return step

    def _choice(self, node: IfNode | UnlessNode) -> Step:
        first = (evaluator(node.condition, self.env), isinstance(node, IfNode), self._block(node.consequence))
        others = [(evaluator(each.expression, self.env), True, self._block(each.block)) for each in node.alternatives]
        branches = [first, *others, (lambda run: True, True, self._block(node.default))]

        def step(run: Run) -> None:
            for condition, wanted, steps in branches:
                run.check_time()
                if condition(run) is wanted:
                    for each in steps:
                        each(run)
                    return

        return step

    def _loop(self, node: ForNode) -> Step:
        name, otherwise = str(node.expression.identifier), _all(self._block(node.default))
        steps = replace(self, loop_names=(*self.loop_names, name))._block(node.block)
        label = f"{name}-{node.expression.iterable}"

        def step(run: Run) -> None:
            run.check_time()
            members, length = node.expression.evaluate(run)
            if not length:
                return otherwise(run)
            hidden = {each: run.names[each] for each in (name, "forloop") if each in run.names}
            run.names["forloop"] = loop = ForLoop(label, members, length, run.parentloop())
            run.loops.append(loop)
            for run.names[name] in loop:
                run.check_time()
                for each in steps:
                    each(run)
            run.loops.pop()
            del run.names[name], run.names["forloop"]
            run.names |= hidden
            return None

        return step

    def _assignment(self, name: str, evaluate: Evaluate) -> Step:
        if name in ("partial", "forloop", *self.loop_names):  # Liquid would hide the new value behind the old
            raise Unusual

        def step(run: Run) -> None:
            run.names[name] = value = evaluate(run)
            run.spend(sys.getsizeof(value))

        return step

    def _captured(self, steps: list[Step]) -> Evaluate:
        write, is_html = _all(steps), self.env.autoescape

        def evaluate(run: Run) -> str:
            pieces, values = _apart(run, write)
            return from_html(joined(pieces, [*map(escape, values)])) if is_html else joined(pieces, values)

        return evaluate


def joined(pieces: Sequence[str | None], values: Sequence[str]) -> str:
    remaining = iter(values)
    text = "".join([next(remaining) if piece is None else piece for piece in pieces])
    if _CHANGED_OR_REFUSED.search(text):
        raise Unusual
    return text


def _text(text: str) -> Step:
    length = len(text)

    def step(run: Run) -> None:
        run.spend(length)
        run.pieces.append(text)

    return step


def _as_text(value: object, is_html: bool) -> str:
    if type(value) is int:
        return str(value)
    text = characters(value)
    if is_html and isinstance(value, str | list) and to_liquid_string(value, autoescape=True) != escape(str(text)):
        raise Unusual  # it holds the author's markup
    return text


def _all(steps: list[Step]) -> Step:
    def step(run: Run) -> None:
        for each in steps:
            each(run)

    return step


def _silent(steps: list[Step]) -> Step:
    write = _all(steps)

    def step(run: Run) -> None:
        _apart(run, write)

    return step


def _apart(run: Run, write: Step) -> tuple[list[str | None], list[str]]:
    """What the step writes, kept out of the output."""
    outer, run.pieces, run.values = (run.pieces, run.values), [], []
    write(run)
    written, (run.pieces, run.values) = (run.pieces, run.values), outer
    return written
