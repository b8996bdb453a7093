"""What buyers and staff do in a recall. Each function checks, changes, audits what staff did, and commits."""

from collections.abc import Collection, Mapping

from flask_babel import gettext as _
from sqlalchemy import select

from pm import clock
from pm.accounts import audit
from pm.accounts.actions import record_export
from pm.errors import UserError
from pm.extensions.database import db
from pm.orders.models import Order
from pm.outbox.models import Mailing
from pm.recalls import counting, reminders
from pm.recalls.buyers import listed
from pm.recalls.models import Recall, RecallBuyer, RecallLine, Step
from pm.recalls.record import changing, lock_recall
from pm.rules.choices import offered, offered_as
from pm.rules.models import Rule
from pm.rules.ruleset import rules_by_id
from pm.stores.lookup import stores_by_id
from pm.text import translatable
from pm.webhooks.models import WebhookEvent
from pm.webhooks.queue import Announcement, announce


def choices_of(recall_id: int) -> list[str]:
    """Empty once the rule is deleted, or its choices are."""
    return offered(rule.choices) if (rule := rules_by_id().get(recall_id)) else []


def buyer_of(recall_id: int, order_id: int) -> RecallBuyer | None:
    """Counts their emails first, since a buyer can be quicker than the worker."""
    if not (buyer := counted_buyer(recall_id, order_id)):
        counting.count_order(recall_id, order_id)
    return buyer or counted_buyer(recall_id, order_id)


def counted_buyer(recall_id: int, order_id: int) -> RecallBuyer | None:
    query = select(RecallBuyer).join(RecallLine).where(RecallLine.order_id == order_id)
    return db.session.scalar(query.where(RecallBuyer.recall_id + 0 == recall_id).limit(1))


def answer(buyer: RecallBuyer, typed: str, staff: str | None = None) -> None:
    """Every answer passes through here. Staff, who take one by phone, can also change it after a correction."""
    if not (choice := offered_as(typed, choices_of(buyer.recall_id))):
        raise UserError(_("Choose one of the answers."), "choice")
    with changing(buyer.recall_id) as record:
        record.buyers([buyer.id])
        if choice != buyer.choice:
            if not (staff or buyer.may_answer):
                raise UserError(_("We have already dealt with your product, so your answer cannot be changed here."))
            reminders.cancel_for([buyer])
            buyer.choice, buyer.responded_at = choice, clock.now()
            record.note(buyer, Step.ANSWERED, choice, staff)
            _announce_answer(buyer, by_staff=staff is not None)
            if staff:
                _audit(translatable("recorded an answer in"), buyer.recall_id, order=_number(buyer), choice=choice)
    db.session.commit()


def set_corrected(buyer: RecallBuyer, units: Mapping[int, int], staff: str) -> None:
    """Takes each line's total by its id, so a repeat adds nothing and a lower number undoes a mistake."""
    with changing(buyer.recall_id) as record:
        record.buyers([buyer.id])
        changed = [line for line in buyer.lines if units.get(line.id, line.units_corrected) != line.units_corrected]
        for line in changed:
            if not 0 <= units[line.id] <= line.units:
                raise UserError(_("Enter a number of units from 0 to %(most)s.", most=line.units))
        for line in changed:
            if units[line.id] < len(line.serial_keys):
                line.serial_keys = []  # which of them was the mistake is not known
            line.units_corrected = units[line.id]
        if changed:
            total = sum(line.units_corrected for line in buyer.lines)
            record.note(buyer, Step.CORRECTED, total, staff)
            _audit(translatable("marked units as corrected in"), buyer.recall_id, order=_number(buyer), count=total)
            if total == buyer.units:
                reminders.cancel_for([buyer])
    db.session.commit()


def set_posted(recall_id: int, ids: Collection[int], posted: bool, staff: str) -> int:
    """Marks buyers as reached by post, or takes that back. Returns how many it changed."""
    with changing(recall_id) as record:
        buyers = [buyer for buyer in record.buyers(ids) if bool(buyer.posted_at) != posted]
        for buyer in buyers:
            buyer.posted_at = clock.now() if posted else None
            record.note(buyer, Step.POSTED if posted else Step.UNPOSTED, staff=staff)
        if buyers:
            action = translatable("marked letters as sent in") if posted else translatable("took letters back in")
            _audit(action, recall_id, count=len(buyers))
    db.session.commit()
    return len(buyers)


def count_to_remind(rule: Rule | None) -> int:
    if not rule or not rule.choices:
        raise UserError(_("This rule asks for no answer, so there is nobody to remind. Give it choices first."))
    if not rule.sends_email or rule.template_id is None:
        raise UserError(_("Switch on this rule's email and give it a template first."))
    return reminders.count_due(rule.id)


def remind(rule: Rule, staff: str) -> Mailing | None:
    """Returns the reminders' mailing, which `reminders.queue_step` fills. None if nobody is due."""
    lock_recall(rule.id)
    count = count_to_remind(rule)
    if under_way := db.session.scalar(select(Recall.reminder_id).filter_by(id=rule.id)):
        mailing = db.session.get(Mailing, under_way)
    elif mailing := reminders.begin(rule, staff) if count else None:
        _audit(translatable("sent reminders in"), rule.id, count=count)
    db.session.commit()
    return mailing


def note_export(recall: Recall, **details: object) -> None:
    lock_recall(recall.id)  # a change that was booked just before midnight has then been committed
    record_export("recalls", recall.name, **details)


def _announce_answer(buyer: RecallBuyer, by_staff: bool) -> None:
    row = db.session.execute(listed(buyer.recall_id).where(RecallBuyer.id == buyer.id)).one()
    store = stores_by_id().get(buyer.store_id)
    data = {
        "rule": db.session.get_one(Recall, buyer.recall_id).name,
        "order": row.Order and row.Order.number,
        "recipient": row.recipient,
        "store": store and store.code,
        "choice": buyer.choice,
        "by_staff": by_staff,
    }
    announce([Announcement(WebhookEvent.RESPONDED, data, row.recipient, buyer.order_id)])


def _audit(action: str, recall_id: int, **details: object) -> None:
    audit.record(action, "recalls", db.session.get_one(Recall, recall_id).name, **details)


def _number(buyer: RecallBuyer) -> str | None:
    return db.session.scalar(select(Order.number).filter_by(id=buyer.order_id))
