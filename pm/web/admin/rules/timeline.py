"""A rule's chain, as its page shows it."""

from datetime import timedelta
from typing import NamedTuple

from pm.rules.chains import chain_of, followers_of
from pm.rules.models import Rule


class Step(NamedTuple):
    rule: Rule
    earlier: Rule | None
    wait: timedelta  # since the chain's trigger, if no email is held up


def timeline_of(rule: Rule) -> list[Step]:
    """The chain's first rule and all that follow from it, in the order in which their emails go."""
    first = chain_of(rule)[0]
    steps = [Step(first, None, timedelta(minutes=first.delay_minutes))]
    for step in steps:  # it grows while it is read
        followers = (each for each in followers_of(step.rule) if each.id != first.id)
        steps += [Step(each, step.rule, step.wait + timedelta(minutes=each.delay_minutes)) for each in followers]
    return sorted(steps, key=lambda step: step.wait)
