"""What an admin should know before confirming a mailing."""

import math
from collections.abc import Iterator
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from flask_babel import format_date, ngettext
from flask_babel import gettext as _
from sqlalchemy import and_, case, func, select

from pm.content.models import Template
from pm.extensions.database import connection, db
from pm.mailings.audience import marketplace_notes
from pm.mailings.buyers import BuyerScan
from pm.mailings.decisions import Decision
from pm.mailings.history import History
from pm.mailings.revisions import outdated_items
from pm.mailings.unknown_lots import Lots
from pm.orders.models import Order
from pm.outbox.frozen_text import frozen_template
from pm.outbox.models import IS_PENDING, Email, Mailing
from pm.outbox.protocol.holds import Hold, Holds, diversion
from pm.outbox.protocol.rate_limit import WINDOW, Allowance
from pm.rendering.previews import Preview, preview
from pm.rules.models import Rule
from pm.stores.lookup import stores_by_id


def oldest_order(rule: Rule) -> datetime | None:
    """Returns when the oldest stored order of the rule's stores was placed. Earlier buyers cannot be reached."""
    query = select(Order.placed_at).order_by(Order.placed_at).limit(1)
    return connection().scalar(query.where(Order.store_id.in_(rule.store_ids)) if rule.store_ids else query)


def blind_spots(mailing: Mailing, rule: Rule) -> Iterator[str]:
    """Yields a sentence for each group of a store's buyers that the mailing cannot see."""
    if (lots := Lots(rule.conditions)).are_asked and not lots.can_include:
        yield _("The rule names no product, so buyers whose lot or serial number is unknown cannot be counted.")
    undated = and_(Order.loaded, Order.placed_at == Order.stored_at)
    query = select(Order.store_id, func.min(case((~undated, Order.placed_at))), func.count(case((undated, 1))))
    stored = {id: (first, count) for id, first, count in connection().execute(query.group_by(Order.store_id))}
    for store in filter(lambda each: rule.covers_store(each.id), stores_by_id().values()):
        first, without_date = stored.get(store.id, (None, 0))
        first_day = first and first.astimezone(ZoneInfo(store.timezone)).date()
        if store.id not in stored:
            yield _("%(store)s: no orders are stored, so none of its buyers can be reached.", store=store.name)
        elif first_day and (not mailing.since or mailing.since < first_day):
            yield _(
                "%(store)s: the stored orders begin on %(day)s, so earlier buyers cannot be reached.",
                store=store.name,
                day=format_date(first_day),
            )
        if without_date and (mailing.since or mailing.until):
            yield ngettext(
                "%(store)s: %(num)d loaded order has no date. It counts as placed on the day it was loaded, "
                "so the chosen days may wrongly include or miss its buyer.",
                "%(store)s: %(num)d loaded orders have no date. They count as placed on the day they were loaded, "
                "so the chosen days may wrongly include or miss their buyers.",
                without_date,
                store=store.name,
            )


def time_to_send(emails: int, behind_other_mailings: bool = False) -> timedelta:
    """A lower bound: orders' emails go first, and the mail server may be slower than the rate limit."""
    if behind_other_mailings:
        emails += connection().execute(select(func.count()).where(IS_PENDING, Email.bulk)).scalar_one()
    return math.ceil(emails / Allowance.whole().bulk) * WINDOW


def in_words(duration: timedelta) -> str:
    minutes = max(1, math.ceil(duration / timedelta(minutes=1)))
    if minutes < 120:
        return str(ngettext("about %(num)d minute", "about %(num)d minutes", minutes))
    return str(ngettext("about %(num)d hour", "about %(num)d hours", round(minutes / 60)))


def sample_email(mailing: Mailing, rule: Rule) -> Preview | None:
    (buyer,) = BuyerScan(mailing).buyers_again([mailing.sample])
    template = frozen_template(mailing.id) or db.session.get(Template, rule.template_id or 0)
    if not buyer or not template:
        return None
    items = buyer.items
    if mailing.outdated and (store := stores_by_id().get(buyer.newest.store_id)):
        items = outdated_items(rule, mailing.document, buyer, store, History(rule.id, [buyer], with_proof=True))
    return preview(rule, template, db.session.get_one(Order, buyer.newest.id), items) if items else None


def cautions(mailing: Mailing, rule: Rule) -> Iterator[str]:
    if lacking := mailing.tally.get(Decision.LACKS_FILES):
        yield ngettext(
            "%(num)d email will fail, since a document is missing or its PDFs are too large.",
            "%(num)d emails will fail, since a document is missing or their PDFs are too large.",
            lacking,
        )
    yield from marketplace_notes(mailing)
    yield from hold_notes(rule)
    if rule.copy_to:
        yield _("A copy of every email goes to %(addresses)s.", addresses=", ".join(rule.copy_to))


def hold_notes(rule: Rule) -> Iterator[str]:
    """Yields a sentence for each thing that would divert or delay the rule's emails."""
    stores, current = [store for store in stores_by_id().values() if rule.covers_store(store.id)], Holds()
    held = current.stores
    if diverted := [store.name for store in stores if diversion(store.id)]:
        yield _("Test Mode is on for %(stores)s, so no email reaches a buyer there.", stores=", ".join(diverted))
    for hold in sorted({held[store.id] for store in stores if store.id in held}):
        names = ", ".join(store.name for store in stores if held.get(store.id) == hold)
        yield _("Nothing is sent for %(stores)s at present. %(reason)s.", stores=names, reason=hold.translated())
    if any(current.in_set_up(rule.id, store.id) == Hold.NO_PUBLIC_ADDRESS for store in stores):
        yield _("It would stay Pending. %(reason)s.", reason=Hold.NO_PUBLIC_ADDRESS.translated())
    if rule.hours:
        yield _("The rule sends only during its hours, so the mailing may take longer.")
