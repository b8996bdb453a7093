"""Queues a follow-up in the transaction that records the earlier email's acceptance, and moves it with its order."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from sqlalchemy import exists, or_, select

from pm.extensions.bulk import one_of
from pm.extensions.database import connection
from pm.orders.facts import load_facts
from pm.orders.items import matched_items
from pm.orders.models import Order, OrderState, same_order
from pm.outbox import reasons
from pm.outbox.history.acceptances import IS_ACCEPTED, IS_SETTLED
from pm.outbox.history.models import LedgerEntry
from pm.outbox.models import Attempt, Email, Status
from pm.outbox.queue import NewEmail, due_after, queue_once
from pm.outbox.restores.doubts import fail_if_original_sent
from pm.rules.chains import chain_matches, followers_of, lines_kept, own_conditions
from pm.rules.models import EMAIL_SENT, Rule
from pm.rules.ruleset import rules_by_id
from pm.stores.lookup import stores_by_id

_ACCEPTED_BEFORE = or_(
    exists().where(Attempt.email_id == Email.id, or_(IS_ACCEPTED.is_(True), IS_SETTLED), Attempt.diverted_to.is_(None)),
    # An earlier email that has been pruned, or that went for the order which this one replaces.
    exists().where(
        same_order(LedgerEntry), LedgerEntry.rule_id == Email.rule_id, LedgerEntry.received_at < Email.created_at
    ),
)
_FIRST_TIME = select(Email).join(Order, Order.id == Email.order_id).where(one_of(Email.id, "ids"), ~_ACCEPTED_BEFORE)
# A shop may cancel an order, or its lines, before it reports the one that replaces it.
_ENDED_BY_AN_EDIT = (
    reasons.ORDER_CLOSED[OrderState.REPLACED],
    reasons.ORDER_CLOSED[OrderState.CANCELLED],
    reasons.LINES_GONE,
)


def queue_follow_ups(accepted: Iterable[tuple[Any, datetime]]) -> None:
    """For emails that were accepted for the buyer, each with its time. Call it before those attempts are written.

    It costs no statement unless one of their rules has a follow-up.
    """
    times = {email.id: at for email, at in accepted if not email.mailing_id and _active_followers(email.rule_id)}
    if not times:
        return
    emails = connection().execute(_FIRST_TIME, {"ids": list(times)}).all()
    orders = {order.id: (order, facts) for order, facts in load_facts({email.order_id for email in emails})}
    follow_ups = []
    for email in emails:
        order, facts = orders[email.order_id]
        for rule in _active_followers(email.rule_id) if email.recipient else ():  # an erased buyer has no address
            kept = lines_kept(own_conditions(rule), facts, {item["line_id"] for item in email.items})
            if items := [item for item in email.items if item["line_id"] in kept]:
                due_at = due_after(times[email.id], rule, stores_by_id().get(order.store_id))
                follow_ups.append((order, _follow_up(rule, order, email, items, due_at)))
    _queue(follow_ups)
    # The order may have been replaced while the email was being sent.
    move_follow_ups([order.id for order, _ in follow_ups if order.state == OrderState.REPLACED])


def move_follow_ups(replaced_ids: Collection[int]) -> None:
    """Queues the follow-ups that ended with these orders again, for the orders that replace them and as due as before.

    The ledger lets each move once, and none that the buyer has received.
    """
    if not replaced_ids:
        return
    ended = select(Email, Order.source_id, Order.external_id).join(Order, Order.id == Email.order_id)
    ended = ended.where(Order.id.in_(replaced_ids), Email.trigger == EMAIL_SENT)
    emails = [each for each in connection().execute(ended) if each.status == Status.CANCELLED]
    moved = [pair for email in emails if email.error in _ENDED_BY_AN_EDIT for pair in _moved(email)]
    _queue(moved)
    fail_if_original_sent(Email.order_id, {order.id for order, _ in moved})


def _moved(email: Any) -> Iterator[tuple[Any, NewEmail]]:
    rule = rules_by_id().get(email.rule_id)
    for order, facts in load_facts(_last_replacement(email.source_id, email.external_id)):
        if rule and order.email and (matches := chain_matches(rule, facts)):
            yield order, _follow_up(rule, order, email, matched_items(order.id, matches), email.scheduled_at)


def _last_replacement(source_id: int, external_id: str) -> list[int]:
    """Its id, if it has arrived. An order may be edited several times, and the reports may come in any order."""
    ids: list[int] = []
    later = select(Order.id, Order.external_id).filter_by(source_id=source_id)
    while order := connection().execute(later.where(Order.replaces == external_id, Order.id.not_in(ids))).first():
        ids.append(order.id)
        external_id = order.external_id
    return ids[-1:]


def _active_followers(rule_id: int) -> list[Rule]:
    rule = rules_by_id().get(rule_id)
    return [each for each in followers_of(rule) if each.active and each.sends_email] if rule else []


def _follow_up(rule: Rule, order: Any, earlier: Any, items: list[Any], due_at: datetime) -> NewEmail:
    """It keeps an address that an admin has corrected."""
    address = earlier.recipient if earlier.corrected else order.email or earlier.recipient
    new_email = NewEmail(rule, order.id, order.store_id, address, items, due_at, EMAIL_SENT)
    return replace(new_email, corrected=earlier.corrected, skip_reason=reasons.ORDER_CLOSED.get(order.state))


def _queue(follow_ups: Sequence[tuple[Any, NewEmail]]) -> None:
    by_source: dict[int, dict[tuple[str, int], NewEmail]] = defaultdict(dict)
    for order, new_email in follow_ups:
        by_source[order.source_id][order.external_id, new_email.rule.id] = new_email
    for source_id, new_emails in by_source.items():
        queue_once(source_id, new_emails)
