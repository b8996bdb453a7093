"""Says what a rule was like when an event arrived, where that differs from today."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from flask_babel import gettext as _
from sqlalchemy import select

from pm.extensions.database import db
from pm.matching.facts import OrderFacts
from pm.matching.wording import Wording
from pm.reports.wording import moment, trigger_name
from pm.rules.models import CONDITION_COLUMNS, DECIDING_COLUMNS, Rule, RuleChange


def changes_by_rule(since: datetime) -> defaultdict[int, list[RuleChange]]:
    """The oldest first."""
    changes = defaultdict(list)
    for change in db.session.scalars(select(RuleChange).where(RuleChange.at > since).order_by(RuleChange.id)):
        changes[change.rule_id].append(change)
    return changes


@dataclass(frozen=True)
class PastRule:
    """A rule as it was at one time."""

    today: Rule
    at: datetime
    changes: Sequence[RuleChange]  # those that came later
    then: Rule  # not saved, and with only the deciding columns

    @classmethod
    def of(cls, rule: Rule, at: datetime, changes: Sequence[RuleChange]) -> "PastRule":
        later = [change for change in changes if change.at > at]
        values = {name: getattr(rule, name) for name in DECIDING_COLUMNS}
        for change in reversed(later):
            values |= change.before or {}
        return cls(rule, at, later, Rule(**values) if later else rule)

    @property
    def unknown_edit(self) -> datetime | None:
        return next((change.at for change in self.changes if change.before is None), None)

    def edited_at(self, *columns: str) -> datetime | None:
        """When one of the columns first changed, if it differs today."""
        differing = {name for name in columns if getattr(self.then, name) != getattr(self.today, name)}
        return next((change.at for change in self.changes if differing & set(change.before or ())), None)

    def obstacles(self, event_type: str, order: OrderFacts | None, wording: Wording) -> Iterator[str]:
        """Yields what stopped the rule then, and has changed since. Without `order`, only the trigger counts."""
        facts = {"event": trigger_name(event_type), "arrival": moment(self.at)}
        if self.today.created_at > self.at:
            made = moment(self.today.created_at)
            yield _("The rule was made on %(time)s, after %(event)s arrived on %(arrival)s.", time=made, **facts)
        elif self.unknown_edit:
            yield _(
                "The rule was edited on %(time)s, after %(event)s arrived on %(arrival)s. "
                "It may have been different then.",
                time=moment(self.unknown_edit),
                **facts,
            )
        else:
            if at := self.edited_at("trigger"):
                yield _(
                    "The rule was edited on %(time)s. When %(event)s arrived on %(arrival)s, "
                    "its trigger was %(trigger)s.",
                    time=moment(at),
                    trigger=trigger_name(self.then.trigger),
                    **facts,
                )
            if order:
                yield from self._switches(facts)
                yield from self._conditions(order, wording, facts)

    def _switches(self, facts: dict[str, str]) -> Iterator[str]:
        if not self.then.active and (at := self.edited_at("active")):
            yield _(
                "The rule was switched off when %(event)s arrived on %(arrival)s. "
                "It was switched on later, on %(time)s.",
                time=moment(at),
                **facts,
            )
        if not self.then.sends_email and (at := self.edited_at("sends_email")):
            yield _(
                "The rule sent no email when %(event)s arrived on %(arrival)s. "
                "Its email was switched on later, on %(time)s.",
                time=moment(at),
                **facts,
            )

    def _conditions(self, order: OrderFacts, wording: Wording, facts: dict[str, str]) -> Iterator[str]:
        if not (at := self.edited_at(*CONDITION_COLUMNS)):
            return
        failing_today = {condition.code for condition in self.today.conditions.check(order).failed}
        if failed := [each for each in self.then.conditions.check(order).failed if each.code not in failing_today]:
            names = dict.fromkeys(self.then.store_ids, _("a deleted store")) | dict(wording.store_names)
            yield _(
                "The rule was edited on %(time)s. When %(event)s arrived on %(arrival)s, the order did not meet its "
                "conditions. %(conditions)s",
                time=moment(at),
                conditions=" ".join(each.describe(replace(wording, store_names=names)) for each in failed),
                **facts,
            )
            if self.today.match_children and not self.then.match_children:
                yield _("Match children was off.")
