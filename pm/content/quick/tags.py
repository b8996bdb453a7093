"""Turns a template's nodes into closures. It knows the common tags."""

import sys
from collections.abc import Sequence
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

from pm.content.quick.expressions import Evaluate, evaluator
from pm.content.quick.run import Run, Unusual
from pm.content.quick.writing import Step, captured, silenced, write_text, write_value

_MAX_NESTED_LOOPS = 8  # the library has a limit of its own


@dataclass(frozen=True)
class Compiler:
    env: Environment
    loop_names: tuple[str, ...] = ()  # of the loops around the nodes

    def steps(self, nodes: Sequence[Node]) -> list[Step]:
        """Raises Unusual for a tag that has no closure."""
        steps = []
        for node in nodes:
            if isinstance(node, LiquidNode):
                steps += self._block(node.block)
            elif not isinstance(node, CommentNode):
                steps.append(self._step(node))
        return steps

    def _step(self, node: Node) -> Step:
        match node:
            case ContentNode():
                return write_text(node.text)
            case OutputNode():
                return write_value(evaluator(node.expression, self.env))
            case IfNode() | UnlessNode():
                return self._choice(node)
            case ForNode() if len(self.loop_names) < _MAX_NESTED_LOOPS:
                return self._loop(node)
            case AssignNode():
                return self._assignment(str(node.name), evaluator(node.expression, self.env))
            case CaptureNode():
                return self._assignment(str(node.name), captured(self._block(node.block)))
        raise Unusual

    def _block(self, block: BlockNode | None) -> list[Step]:
        """Liquid prints nothing for a block of white space and silent tags."""
        steps = self.steps(block.nodes) if block else []
        return [silenced(steps)] if block and block.blank else steps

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
        name, otherwise = str(node.expression.identifier), self._block(node.default)
        steps = replace(self, loop_names=(*self.loop_names, name))._block(node.block)
        label = f"{name}-{node.expression.iterable}"

        def step(run: Run) -> None:
            run.check_time()
            members, length = node.expression.evaluate(run)
            if not length:
                for each in otherwise:
                    each(run)
                return
            hidden = {each: run.names[each] for each in (name, "forloop") if each in run.names}
            run.names["forloop"] = loop = ForLoop(label, members, length, run.parentloop())
            run.loops.append(loop)
            for member in loop:
                run.names[name] = member
                run.check_time()
                for each in steps:
                    each(run)
            run.loops.pop()
            del run.names[name], run.names["forloop"]
            run.names |= hidden

        return step

    def _assignment(self, name: str, evaluate: Evaluate) -> Step:
        if name in ("partial", "forloop", *self.loop_names):  # Liquid would hide the new value behind the old
            raise Unusual

        def step(run: Run) -> None:
            run.names[name] = value = evaluate(run)
            run.spend(sys.getsizeof(value))

        return step
