"""Closures for variables and filters."""

from collections.abc import Callable
from typing import Any

from liquid import Environment
from liquid.builtin.expressions import BooleanExpression, FilteredExpression, Path
from liquid.builtin.expressions.filtered import Filter
from liquid.builtin.expressions.logical import is_truthy
from liquid.expression import Expression

from pm.content.limits import within_limits
from pm.content.quick.run import Run

Evaluate = Callable[[Run], Any]


def evaluator(expression: Expression, env: Environment) -> Evaluate:
    match expression:
        case Path() if all(isinstance(key, str) for key in expression.path):
            return _variable(expression)
        case FilteredExpression():
            evaluate = evaluator(expression.left, env)
            for each in expression.filters or ():
                evaluate = _filtered(evaluate, each, env)
            return evaluate
        case BooleanExpression():
            inner = evaluator(expression.expression, env)
            return lambda run: (value := inner(run)) is not None and is_truthy(value)
    return expression.evaluate


def _variable(path: Path) -> Evaluate:
    keys = [str(key) for key in path.path]  # the library's own strings are slow to compare

    def evaluate(run: Run) -> object:
        value: Any = run.names
        try:
            for key in keys:
                value = len(value) if key == "size" and type(value) is list else value[key]
        except (LookupError, TypeError):  # such as a list's first, or a name that is not defined
            return path.evaluate(run)
        return value

    return evaluate


def _filtered(left: Evaluate, filter: Filter, env: Environment) -> Evaluate:
    function = env.filters[filter.name]
    wants_context, wants_env = hasattr(function, "with_context"), hasattr(function, "with_environment")

    def evaluate(run: Run) -> object:
        value = left(run)
        run.check_time()
        arguments, named = filter.evaluate_args(run)
        own = ({"context": run} if wants_context else {}) | ({"environment": env} if wants_env else {})
        return within_limits(function(value, *arguments, **named, **own))

    return evaluate
