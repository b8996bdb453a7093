"""Explains, for one order and each rule, what became of its email or why there is none. Nothing is stored."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum, StrEnum
from itertools import chain
from typing import Any

from flask_babel import gettext as _
from flask_babel import ngettext
from sqlalchemy import select

from pm.catalogue.lookup import FilledLine
from pm.extensions.database import db
from pm.matching.candidates import remaining_qty
from pm.matching.matcher import Match
from pm.matching.wording import listed
from pm.orders.facts import facts_of
from pm.orders.models import TRIGGERS, EventOutcome, EventType, Order, OrderEvent
from pm.orders.schema import shipped_quantities
from pm.outbox.models import Email
from pm.outbox.protocol.holds import Holds
from pm.outbox.reasons import ORDER_CLOSED
from pm.reports import follow_up_causes
from pm.reports.email_status import describe_pruned, describe_status, emails_by_rule, ledger_by_rule
from pm.reports.event_causes import describe_failure, describe_history_event, describe_loading, time_of
from pm.reports.near_misses import near_misses
from pm.reports.rule_history import PastRule, changes_by_rule
from pm.reports.shop_causes import ShopCauses
from pm.reports.wording import condition_wording, moment
from pm.rules.chains import chain_matches, chain_of, own_conditions
from pm.rules.models import CONDITION_COLUMNS, Rule
from pm.rules.ruleset import MatchErrors, RuleSet, every_rule


class Verdict(StrEnum):
    """An explanation names the first of these that applies."""

    EMAIL = "email"
    INACTIVE = "inactive"
    NO_EMAIL_ACTION = "no_email_action"
    STORE = "store"
    CUSTOMER_GROUP = "customer_group"
    SKU = "sku"
    CONDITION = "condition"
    LINES_CANCELLED = "lines_cancelled"
    LOADED = "loaded"
    AWAITING_TRIGGER = "awaiting_trigger"
    RULE_CHANGED = "rule_changed"
    OTHER = "other"


class Closeness(IntEnum):
    EMAILED = 0
    MATCHES = 1
    NEARLY_MATCHES = 2
    UNRELATED = 3


@dataclass(frozen=True)
class Explanation:
    rule: Rule
    verdict: Verdict
    words: str
    caveat: str | None  # what was different when the rule ran
    closeness: Closeness
    emails: Sequence[Email]

    @property
    def detail(self) -> str:
        return f"{self.words} {self.caveat}" if self.caveat else self.words


_Cause = tuple[Verdict, str]


def explain(order: Order) -> list[Explanation]:
    """The rules that match, or nearly match, come first."""
    rules = every_rule()
    explanations = map(_OrderExplainer(order, rules).explain, rules.rules)
    return sorted(explanations, key=lambda each: each.closeness)


def _uncancelled(line: Any) -> Any:
    as_ordered = {"qty": line.qty or 1, "qty_cancelled": 0, "qty_refunded": 0}
    return line if remaining_qty(line) else FilledLine(line, as_ordered)


class _OrderExplainer:
    """The facts of one order, read once for all rules."""

    def __init__(self, order: Order, rules: RuleSet) -> None:
        self.order = order
        self.emails, self.ledger = emails_by_rule(order), ledger_by_rule(order)
        events = select(OrderEvent).filter_by(source_id=order.source_id, external_id=order.external_id)
        triggers = sorted(db.session.scalars(events.where(OrderEvent.type.in_(TRIGGERS))), key=time_of)
        self.events = [event for event in triggers if event.outcome != EventOutcome.WITHDRAWN]
        self.has_cancelled_shipment = len(self.events) < len(triggers)
        self.numbered = {line.id: (number, line) for number, line in enumerate(order.lines, start=1)}
        self.facts, errors = facts_of(order), MatchErrors(f"order {order.external_id}")
        self.ordered = rules.check_all(replace(self.facts, lines=list(map(_uncancelled, self.facts.lines))), errors)
        self.standing = rules.match(self.facts, errors)
        self.shipped = {
            event: rules.match(replace(self.facts, shipped=shipped_quantities(event.details)), errors)
            for event in self.events
            if event.type == EventType.SHIPPED
        }
        self.near_misses = near_misses(order.lines)
        self.holds = Holds()
        self.wording, self.shop = condition_wording(), ShopCauses(order)
        self.changes = changes_by_rule(since=min([order.placed_at, *map(time_of, self.events)]))

    def explain(self, rule: Rule) -> Explanation:
        causes = self._follow_up(rule) if rule.after else chain(self._conditions(rule), self._timing(rule))
        verdict, words = next(chain(self._email(rule), self._switches(rule), causes))
        caveat = self._caveat(rule, verdict)
        return Explanation(rule, verdict, words, caveat, self._closeness(rule, verdict), self.emails.get(rule.id, ()))

    def _closeness(self, rule: Rule, verdict: Verdict) -> Closeness:
        if verdict == Verdict.EMAIL:
            return Closeness.EMAILED
        rule = chain_of(rule)[0]
        if rule.conditions.skus.left_out:
            is_about = rule.conditions.when.is_about(self.facts, self.ordered[rule].lines)
            return Closeness.MATCHES if is_about else Closeness.UNRELATED
        if all(condition.code != Verdict.SKU for condition in self.ordered[rule].failed):
            return Closeness.MATCHES
        return Closeness.NEARLY_MATCHES if rule.id in self.near_misses else Closeness.UNRELATED

    def _email(self, rule: Rule) -> Iterator[_Cause]:
        if emails := self.emails.get(rule.id):
            statuses = (describe_status(email, self.holds) for email in emails)
            yield Verdict.EMAIL, " ".join(chain.from_iterable(statuses))
        if entry := self.ledger.get(rule.id):
            yield Verdict.EMAIL, describe_pruned(entry)

    def _switches(self, rule: Rule) -> Iterator[_Cause]:
        if not rule.active:
            yield Verdict.INACTIVE, _("The rule is switched off.")
        if not rule.sends_email:
            yield Verdict.NO_EMAIL_ACTION, _("The rule sends no email. It only shows a block on the success page.")

    def _conditions(self, rule: Rule) -> Iterator[_Cause]:
        for condition in self.ordered[rule].failed:
            near_miss = self.near_misses.get(rule.id) if condition.code == Verdict.SKU else None
            words = near_miss or condition.why_not(self.facts, self.ordered[rule].lines, self.wording)
            if condition.code == Verdict.SKU and not near_miss:
                words = " ".join([words, *self.shop.hidden_skus()])
            yield Verdict(condition.code), words
        for words in self.shop.declined_payment():  # its lines count as cancelled until it is paid
            yield Verdict.AWAITING_TRIGGER, words
        if rule not in self.standing:
            yield Verdict.LINES_CANCELLED, " ".join(map(self._describe_cancellation, self.ordered[rule].matches[:3]))
        if closed := ORDER_CLOSED.get(self.order.state):
            yield Verdict.LINES_CANCELLED, f"{closed.translated()}."

    def _timing(self, rule: Rule) -> Iterator[_Cause]:
        """The rule matches the order as both stand today, so the reason lies in the events."""
        triggers = [event for event in self.events if event.type == rule.trigger]
        matching = [event for event in triggers if event not in self.shipped or rule in self.shipped[event]]
        reported = [event for event in matching if event.outcome not in (EventOutcome.HISTORY, EventOutcome.WAITING)]
        if not reported and self.order.loaded:
            yield Verdict.LOADED, " ".join(describe_loading(triggers))
        if not reported and matching:
            yield Verdict.LOADED, self._describe_import() or describe_history_event(matching[-1])
        if not reported:
            cause = next(self.shop.missing(rule.trigger), None)
            yield Verdict.AWAITING_TRIGGER, cause or self._describe_wait(rule, len(triggers))
        if obstacles := self._obstacles_then(rule, event := reported[-1]):
            store = [describe_failure(event)] if event.outcome == EventOutcome.DISABLED else []
            yield Verdict.RULE_CHANGED, " ".join([*obstacles, *store, _("The rule, as it is now, matches this order.")])
        yield Verdict.OTHER, describe_failure(event)

    def _follow_up(self, rule: Rule) -> Iterator[_Cause]:
        first, earlier = (rules := chain_of(rule))[0], rules[-2]
        emails, entry = self.emails.get(earlier.id, ()), self.ledger.get(earlier.id)
        if not emails and not entry:
            for verdict, words in self._conditions(first):
                yield verdict, _("Its chain starts with %(rule)s.", rule=first.name) + f" {words}"
        if closed := ORDER_CLOSED.get(self.order.state):
            yield Verdict.LINES_CANCELLED, f"{closed.translated()}."
        line_ids = {item["line_id"] for email in emails for item in email.items if item["order_id"] == self.order.id}
        line_ids = line_ids or {match.line.id for match in chain_matches(earlier, self.facts)}
        lines = [part for each in self.facts.candidates if each.line.id in line_ids for part in each.family()]
        result = own_conditions(rule).check(self.facts, lines)
        for condition in result.failed if lines else ():
            if condition.code == Verdict.SKU:
                yield Verdict.SKU, _("No pattern matches an item of the email of %(rule)s.", rule=earlier.name)
            yield Verdict(condition.code), condition.why_not(self.facts, result.lines, self.wording)
        if wait := follow_up_causes.describe_wait(earlier, emails, entry):
            yield Verdict.LOADED if self.order.loaded else Verdict.AWAITING_TRIGGER, wait
        if change := follow_up_causes.describe_change(rule, earlier, entry, self.changes[rule.id]):
            yield Verdict.RULE_CHANGED, change
        yield Verdict.OTHER, _("The order did not match when the email of %(rule)s went.", rule=earlier.name)

    def _caveat(self, rule: Rule, verdict: Verdict) -> str | None:
        if emails := self.emails.get(rule.id):
            past = PastRule.of(rule, emails[0].created_at, self.changes[rule.id])
            at = past.unknown_edit or past.edited_at("trigger", "after", *CONDITION_COLUMNS)
            return _("The rule was edited on %(time)s, after this email was queued.", time=moment(at)) if at else None
        # The trigger may be what was edited, so without an event of today's type any other counts.
        events = [event for event in self.events if event.type == rule.trigger] or self.events
        if not events or rule.after or verdict in (Verdict.EMAIL, Verdict.RULE_CHANGED, Verdict.OTHER):
            return None
        words = self._obstacles_then(rule, event := events[0])
        if verdict in (Verdict.INACTIVE, Verdict.NO_EMAIL_ACTION) and event.outcome == EventOutcome.DISABLED:
            words.append(describe_failure(event))
        return " ".join(words) or None

    def _obstacles_then(self, rule: Rule, event: OrderEvent) -> list[str]:
        past = PastRule.of(rule, time_of(event), self.changes[rule.id])
        could_fire = event.type == rule.trigger and event.outcome in (EventOutcome.COUNTED, EventOutcome.DISABLED)
        facts = replace(self.facts, shipped=shipped_quantities(event.details)) if could_fire else None
        return list(past.obstacles(event.type, facts, self.wording))

    def _describe_import(self) -> str | None:
        if not any(event.details and event.details.get("imported") for event in self.events):
            return None
        return _(
            "This order was imported into the shop, and is dated %(time)s, before the source was connected. "
            "Such an order gets no email.",
            time=moment(self.order.placed_at),
        )

    def _describe_cancellation(self, match: Match) -> str:
        number, line = self.numbered[match.line.id]
        facts = {"line": number, "sku": line.sku or line.name}
        if remaining_qty(line):
            return _("Line %(line)s, %(sku)s, belongs to a line that was cancelled or refunded.", **facts)
        if line.qty_refunded:
            return _("Line %(line)s, %(sku)s, was refunded, and none of it is left.", **facts)
        return _("Line %(line)s, %(sku)s, was cancelled.", **facts)

    def _describe_wait(self, rule: Rule, shipments: int) -> str:
        if rule.trigger == EventType.PLACED and (status := self.order.attributes.get("status")):
            return _("The shop has not reported this order as placed. Its status is %(status)s.", status=status)
        if rule.trigger == EventType.PLACED:
            return _("The shop has not reported this order as placed.")
        if rule.trigger == EventType.INVOICED:
            return _("No invoice has arrived yet.")
        if not shipments and self.has_cancelled_shipment:
            return _("The shipment was cancelled, and no other has arrived yet.")
        if not shipments:
            return _("No shipment has arrived yet.")
        return ngettext(
            "%(num)d shipment has arrived, without %(skus)s.",
            "%(num)d shipments have arrived, none with %(skus)s.",
            shipments,
            skus=listed(match.line.sku or match.line.name for match in self.standing[rule]),
        )
