"""Finds lines that a rule almost matches, such as a variant or a mistyped SKU."""

import re
from collections.abc import Iterator, Sequence

from flask_babel import gettext as _
from sqlalchemy.orm import Session

from pm.extensions.cache import cached
from pm.matching.candidates import Line
from pm.matching.index import PatternIndex
from pm.matching.patterns import fold
from pm.rules.ruleset import rules_by_id

_EASILY_MISTYPED = re.compile(r"[^\w*]|_|(?<![0-9])0+(?=[0-9])")  # punctuation, spaces and leading zeros


def near_misses(lines: Sequence[Line]) -> dict[int, str]:
    """Returns a sentence by rule id. It is true only for a rule that matches none of the lines."""
    misses = [*_misses_of_children(lines), *_misses_of_spelling(lines)]
    return dict(reversed(misses))  # the first for each rule


def _misses_of_children(lines: Sequence[Line]) -> Iterator[tuple[int, str]]:
    exact, known = _patterns()[0], {line.id for line in lines}
    for number, line in enumerate(lines, start=1):
        if line.parent_id in known and (rule_ids := exact.find(line.sku)):
            words = _(
                "Line %(line)s is a variant or bundle part, %(sku)s, and match-children is off.",
                line=number,
                sku=line.sku,
            )
            yield from ((rule_id, words) for rule_id in rule_ids)
        if rule_ids := exact.find(line.parent_sku):
            words = _(
                "Line %(line)s, %(sku)s, is a variant of %(parent)s, and match-children is off.",
                line=number,
                sku=line.sku or line.name,
                parent=line.parent_sku,
            )
            yield from ((rule_id, words) for rule_id in rule_ids)


def _misses_of_spelling(lines: Sequence[Line]) -> Iterator[tuple[int, str]]:
    loose = _patterns()[1]
    for number, line in enumerate(lines, start=1):
        for rule_id, pattern in sorted(loose.find(_loosely(line.sku))):
            words = _(
                "Line %(line)s, %(sku)s, is close to the pattern %(pattern)s, but does not match it.",
                line=number,
                sku=line.sku,
                pattern=pattern,
            )
            yield rule_id, words


def _loosely(text: str | None) -> str:
    return _EASILY_MISTYPED.sub("", fold(text))


@cached("rules")
def _patterns(_session: Session) -> tuple[PatternIndex[int], PatternIndex[tuple[int, str]]]:
    """Returns two indexes: of the patterns as written, and without the characters that are easily mistyped."""
    by_rule = {rule.id: rule.conditions.skus.patterns for rule in rules_by_id().values()}
    loose = (((rule_id, each), [_loosely(each)]) for rule_id, patterns in by_rule.items() for each in patterns)
    # A pattern of punctuation and stars, such as *-*, would loosely match everything.
    return PatternIndex(by_rule.items()), PatternIndex(entry for entry in loose if entry[1][0].strip("*"))
