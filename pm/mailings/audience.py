"""The list of a mailing's buyers. Counting writes it, the admin reads it, and queueing mails nobody else."""

import json
from collections.abc import Iterator, Sequence
from hashlib import sha256
from typing import Any

from flask_babel import gettext as _
from sqlalchemy import Select, delete, func, select

from pm.extensions.bulk import insert_rows
from pm.extensions.database import connection
from pm.extensions.paging import ids_to_change, in_chunks
from pm.mailings.decisions import TO_MAIL, WORDS, Decided, Decision
from pm.mailings.models import MailingBuyer
from pm.orders.models import Order
from pm.outbox import reasons
from pm.outbox.marketplaces import at_a_marketplace
from pm.outbox.models import Mailing
from pm.stores.models import Store

FIELDS = ("decision", "order", "store", "recipient", "first_name", "last_name", "reason")


def size(mailing: Mailing) -> int:
    """How many buyers the current scan has been through."""
    return sum(mailing.tally.values())


def write(mailing_id: int, after: int, decided: Sequence[Decided]) -> None:
    """Overwrites the entries that follow this position, so that a new count needs no large delete first."""
    rows = [
        {
            "mailing_id": mailing_id,
            "position": position,
            "order_id": each.order_id,
            "order_ids": each.order_ids,
            "decision": each.decision,
            "reason": each.reason and each.reason.without_detail(),
        }
        for position, each in enumerate(decided, after + 1)
    ]
    if rows:
        insert_rows(MailingBuyer, rows, replacing=("mailing_id", "position"))


def cut_off(mailing_id: int, after: int) -> None:
    """Removes what is left of an earlier count that was longer."""
    connection().execute(delete(MailingBuyer).filter_by(mailing_id=mailing_id).where(MailingBuyer.position > after))


def read(mailing_id: int, after: int, most: int) -> Sequence[Any]:
    entries = select(MailingBuyer).filter_by(mailing_id=mailing_id).where(MailingBuyer.position > after)
    return connection().execute(entries.order_by(MailingBuyer.position).limit(most)).all()


def forget(mailing_id: int) -> None:
    """Deletes the list in short transactions."""
    listed = MailingBuyer.mailing_id == mailing_id
    chunks = in_chunks(select(MailingBuyer.position.label("id")).where(listed), MailingBuyer.position)
    for positions in ids_to_change(chunks):
        connection().execute(delete(MailingBuyer).where(listed, MailingBuyer.position.in_(positions)))


def fingerprint_with(fingerprint: str, decided: Sequence[Decided]) -> str:
    """Adds these buyers' emails to a fingerprint. It is a sum, so it does not depend on where the batches end."""
    total = int(fingerprint or "0", 16)
    for each in decided:
        if email := each.email:
            facts = json.dumps([each.decision, email.store_id, email.recipient, email.items], sort_keys=True)
            total += int(sha256(facts.encode()).hexdigest(), 16)
    return f"{total % 2**128:x}"


def entries(mailing: Mailing, *decisions: str) -> Select[*tuple[Any, ...]]:
    """The buyers with one of these decisions, or all. Names and addresses are read from the orders."""
    buyer = (Order.id.label("order_id"), Order.number, Store.code, Order.email, Order.first_name, Order.last_name)
    query = select(MailingBuyer.position.label("id"), MailingBuyer.decision, MailingBuyer.reason, *buyer)
    query = query.outerjoin_from(MailingBuyer, Order, Order.id == MailingBuyer.order_id)
    query = query.outerjoin(Store, Store.id == Order.store_id).where(MailingBuyer.mailing_id == mailing.id)
    return query.where(MailingBuyer.decision.in_(decisions)) if decisions else query


def marketplace_notes(mailing: Mailing) -> Iterator[str]:
    """Yields a sentence about the marketplace buyers who are mailed, and one about those who may not be."""
    at_one = entries(mailing).where(at_a_marketplace(Order.email_key))
    count = at_one.with_only_columns(func.count())
    if mailed := connection().scalar(count.where(MailingBuyer.decision.in_(TO_MAIL))):
        yield _(
            "Mailed through a marketplace: %(count)s. No link is added to their emails, and the marketplace decides "
            "whether to pass them on.",
            count=mailed,
        )
    if barred := connection().scalar(count.where(MailingBuyer.reason.is_a(reasons.MARKETPLACE))):
        yield _("Left out, since marketplaces allow no optional mail: %(count)s.", count=barred)


def why(entry: Any) -> str:
    return str(entry.reason.translated() if entry.reason else _(WORDS[Decision(entry.decision)]))


def rows(mailing: Mailing) -> Iterator[Sequence[object]]:
    """The list with the columns of FIELDS."""
    return (
        (each.decision, each.number, each.code, each.email, each.first_name, each.last_name, why(each))
        for chunk in in_chunks(entries(mailing), MailingBuyer.position)
        for each in chunk
    )
