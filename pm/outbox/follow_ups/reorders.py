"""Cancels the waiting emails of rules with `unless_reordered`, when their buyer orders again."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from pm.addresses import address_key
from pm.extensions.bulk import one_of
from pm.extensions.cache import cached
from pm.extensions.database import connection
from pm.orders.facts import facts_of_record
from pm.orders.models import Order, OrderState
from pm.orders.record import OrderRecord
from pm.outbox import reasons
from pm.outbox.cancel import cancel
from pm.outbox.models import Email
from pm.rules.chains import chain_of
from pm.rules.models import Rule
from pm.rules.ruleset import rules_by_id

# Tests `finished_at` instead of the status, or the planner would scan the whole queue.
_WAITING = (
    select(Email.id, Email.rule_id, Email.store_id, Email.recipient_key, Order.placed_at, Email.order_id)
    .join(Order, Order.id == Email.order_id)
    .where(one_of(Email.recipient_key, "buyers"), Email.finished_at.is_(None), ~Email.bulk)
    .order_by(Email.id)
)
_PLACED = select(Order.id, Order.placed_at).where(one_of(Order.id, "ids"))


def cancel_reordered(placed: Sequence[OrderRecord]) -> None:
    """For orders that the shop has just reported as placed. It costs no statement unless a rule asks for this."""
    if not placed or not (rules := _ended_by()):
        return
    by_buyer = defaultdict(list)
    for record in placed:
        # An edit is not a new order.
        if record.snapshot and record.state == OrderState.OPEN and not record.snapshot.replaces:
            by_buyer[address_key(record.snapshot.customer.email)].append(record)
    waiting = connection().execute(_WAITING, {"buyers": list(filter(None, by_buyer))})
    if not (emails := [email for email in waiting if email.rule_id in rules]):
        return
    placed_at = dict(connection().execute(_PLACED, {"ids": [record.id for record in placed]}).all())
    needless = [
        email.id
        for email in emails
        for record in by_buyer[email.recipient_key]
        if record.store_id == email.store_id and (placed_at[record.id], record.id) > (email.placed_at, email.order_id)
        if any(rule.conditions.check(facts_of_record(record)).matches for rule in rules[email.rule_id])
    ]
    if needless:
        cancel(Email.id.in_(needless), reasons.REORDERED)


@cached("rules")
def _ended_by(_session: Session) -> Mapping[int, set[Rule]]:
    """By each such rule's id, the rules whose match counts as ordering again."""
    return {rule.id: {rule, chain_of(rule)[0]} for rule in rules_by_id().values() if rule.unless_reordered}
