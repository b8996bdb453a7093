"""Counts, checks or queues a mailing in batches. Each commits with the cursor, so a crash loses and repeats nothing.

Counting lists the buyers. Once an admin agrees, a second count checks that they are still the same. Queueing then
reads that list, and so can leave a buyer out but never add one. A second user's approval comes just before it.
"""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import select, update

from pm import clock
from pm.accounts import audit
from pm.extensions.database import connection, db, lock, prefer_index_scans
from pm.extensions.paging import chunks
from pm.mailings import audience, buyers
from pm.mailings.buyers import BuyerScan, Cursor
from pm.mailings.decisions import TO_MAIL, Decided, Decision, decide
from pm.orders.items import Item
from pm.outbox import reasons
from pm.outbox.models import Email, Mailing
from pm.outbox.queue import insert_emails
from pm.outbox.restores.doubts import fail_if_original_sent
from pm.recalls.counting import enter_skipped
from pm.recalls.record import lock_recall
from pm.rules.models import Rule
from pm.rules.ruleset import rules_by_id
from pm.stores.settings import settings
from pm.text import translatable

_ENDED = {"in_progress": False, "last_email_key": "", "last_order_id": 0}


def unfinished() -> list[int]:
    return list(connection().scalars(select(Mailing.id).where(Mailing.in_progress).order_by(Mailing.id)))


def is_queueing(mailing: Mailing) -> bool:
    return bool(mailing.in_progress and mailing.confirmed_at and mailing.agreed_fingerprint is None)


def label(mailing: Mailing) -> str:
    return f"#{mailing.id} {mailing.rule_name}"


def lock_mailings_of_rule(mailing: Mailing) -> None:
    lock([f"mailings of rule {mailing.rule_id}"])


def scan_for(mailing_id: int, seconds: float) -> None:
    end = time.monotonic() + seconds
    for _ in scan(mailing_id):
        if time.monotonic() > end:
            return


def scan(mailing_id: int) -> Iterator[None]:
    """Counts or queues to the end, and yields after each commit."""
    scans: dict[tuple[object, ...], BuyerScan] = {}  # reading 50,000 patterns takes longer than a batch
    while (mailing := db.session.get(Mailing, mailing_id, populate_existing=True)) and mailing.in_progress:
        mailing = _first_in_line(mailing)
        if rule := rules_by_id().get(mailing.rule_id):
            key = (mailing.id, mailing.rule_version, mailing.with_unknown_lots, mailing.counted_at, mailing.agreed_at)
            if key not in scans:
                scans[key] = BuyerScan(mailing)
            prefer_index_scans()
            step = _queue_step if is_queueing(mailing) else _count_step
            step(mailing, rule, scans[key])
        else:
            _advance(mailing, _ENDED | {"stopped_at": mailing.stopped_at or clock.now()})
        db.session.commit()
        yield


def _first_in_line(mailing: Mailing) -> Mailing:
    """A rule's mailings queue one after the other, so that the later one sees whom the earlier has covered."""
    if not mailing.confirmed_at:
        return mailing
    queueing = select(Mailing).where(Mailing.rule_id == mailing.rule_id, Mailing.in_progress)
    earlier = queueing.where(Mailing.confirmed_at < mailing.confirmed_at).order_by(Mailing.confirmed_at)
    return db.session.scalar(earlier.limit(1)) or mailing


def _count_step(mailing: Mailing, rule: Rule, scan: BuyerScan) -> None:
    # All reading comes before the first write, which on SQLite makes intake wait.
    found, cursor = scan.buyers_after(Cursor(mailing.last_email_key, mailing.last_order_id))
    decided, listed = list(decide(mailing, rule, found)) if found else [], audience.size(mailing)
    fingerprint = audience.fingerprint_with(mailing.fingerprint, decided)
    changes: dict[str, Any] = {"tally": _tally_with(mailing, decided), "fingerprint": fingerprint}
    mailed = (buyer for buyer, each in zip(found, decided, strict=True) if each.decision in TO_MAIL)
    changes["unknown_lots"] = mailing.unknown_lots + sum(buyer.lot_is_unknown for buyer in mailed)
    if not mailing.sample and (first := next((each.email for each in decided if each.decision in TO_MAIL), None)):
        changes["sample"] = sorted({item["order_id"] for item in first.items})
    is_unchanged = not cursor and fingerprint == mailing.agreed_fingerprint
    needs_approval = is_unchanged and settings().mailing_approval
    if cursor:
        changes |= {"last_email_key": cursor.email_key, "last_order_id": cursor.order_id}
    else:
        changes |= _ENDED | {"agreed_fingerprint": None}
        if needs_approval:
            changes["requested_at"] = mailing.agreed_at
        elif is_unchanged or mailing.confirmed_at:  # an upgrade makes a confirmed mailing count again, to get its list
            changes |= {"in_progress": True, "tally": {}, "confirmed_at": mailing.confirmed_at or mailing.agreed_at}
    if is_unchanged:
        lock_mailings_of_rule(mailing)
    if not _advance(mailing, changes):
        return
    if is_unchanged and mailing.agreed_at:
        _void_steps_of_later_mailings(mailing)
    audience.write(mailing.id, listed, decided)
    if not cursor:
        audience.cut_off(mailing.id, listed + len(decided))
    if is_unchanged:
        _audit(mailing, translatable("submitted for approval") if needs_approval else translatable("started"))


def _audit(mailing: Mailing, action: str) -> None:
    scope = {name: getattr(mailing, name) for name in ("since", "until", "outdated", "document")}
    scope |= {name: value for name in ("with_unknown_lots", "send_at") if (value := getattr(mailing, name))}
    audit.record_for(mailing.confirmed_by or "", action, "mailings", label(mailing), count=mailing.expected, **scope)


def _void_steps_of_later_mailings(mailing: Mailing) -> None:
    """One that was agreed later, but checked sooner, is in the middle of a step that does not know of this mailing."""
    later = (Mailing.rule_id == mailing.rule_id, Mailing.in_progress, Mailing.confirmed_at > mailing.agreed_at)
    connection().execute(update(Mailing).where(*later).values(steps=Mailing.steps + 1))


def _queue_step(mailing: Mailing, rule: Rule, scan: BuyerScan) -> None:
    done = audience.size(mailing)
    entries = audience.read(mailing.id, done, buyers.ORDERS_PER_STEP)
    decided = list(_decide_again(mailing, rule, scan, entries))
    changes = {"tally": _tally_with(mailing, decided)} | (_ENDED if len(entries) < buyers.ORDERS_PER_STEP else {})
    if skipped := _left_to_own_emails(scan, decided) if rule.choices else []:
        lock_recall(rule.id)  # before the mailing's row, as everywhere
    if row := _advance(mailing, changes):
        if skipped:
            enter_skipped(rule, skipped)
        audience.write(mailing.id, done, decided)
        # A stopped mailing still goes to the end of its list, so that its report names everybody who was not reached.
        stop = reasons.MAILING_STOPPED if row.stopped_at else None
        emails = [replace(each.email, skip_reason=each.email.skip_reason or stop) for each in decided if each.email]
        insert_emails(emails)
        fail_if_original_sent(Email.order_id, [each.order_id for each in emails])


def _left_to_own_emails(scan: BuyerScan, decided: Sequence[Decided]) -> list[tuple[Any, list[Item], bool]]:
    """They are affected by a recall too, although this mailing has no email for them."""
    skipped = [each for each in decided if each.decision in (Decision.RECEIVED, Decision.WAITING)]
    found = zip(skipped, scan.buyers_again([each.order_ids for each in skipped]), strict=True)
    return [(buyer.newest, buyer.items, each.decision == Decision.RECEIVED) for each, buyer in found if buyer]


def _decide_again(mailing: Mailing, rule: Rule, scan: BuyerScan, entries: Sequence[Any]) -> Iterator[Decided]:
    """Whoever was left out of the count stays out. The others are decided anew, since their orders may have changed."""
    with_an_email = (*TO_MAIL, Decision.UNREACHABLE)
    queued = _queued_before_upgrade(mailing, entries)
    wanted = [entry for entry in entries if entry.decision in with_an_email]
    reloaded = zip(wanted, scan.buyers_again([entry.order_ids for entry in wanted]), strict=True)
    found = {entry.position: buyer for entry, buyer in reloaded if buyer}
    anew = dict(zip(found, decide(mailing, rule, list(found.values())), strict=True))
    for entry in entries:
        if not queued.isdisjoint(entry.order_ids):
            decision = Decision(entry.decision) if entry.decision in with_an_email else Decision.MAILED
            yield Decided(decision, entry.order_id, entry.order_ids)
        elif not (decided := anew.get(entry.position)):
            decision = Decision.DROPPED if entry.decision in with_an_email else Decision(entry.decision)
            yield Decided(decision, entry.order_id, entry.order_ids)
        elif entry.decision == Decision.UNREACHABLE and decided.email and decided.decision in TO_MAIL:
            email = replace(decided.email, skip_reason=entry.reason)
            yield decided._replace(decision=Decision.UNREACHABLE, email=email)
        else:
            yield decided


def _queued_before_upgrade(mailing: Mailing, entries: Sequence[Any]) -> set[int]:
    """The orders that have their email already, in a mailing that 1.0.0 began to queue. Only those lack `agreed_at`."""
    if mailing.agreed_at:
        return set()
    emails = select(Email.order_id, Email.mailing_id)
    ids = chunks(id for entry in entries for id in entry.order_ids)
    rows = (row for chunk in ids for row in connection().execute(emails.where(Email.order_id.in_(chunk))))
    return {row.order_id for row in rows if row.mailing_id == mailing.id}


def _tally_with(mailing: Mailing, decided: Sequence[Decided]) -> Counter[str]:
    return Counter(mailing.tally) + Counter(each.decision for each in decided)


def _advance(mailing: Mailing, changes: dict[str, Any]) -> Any:
    """Returns None if another worker has taken this step. Otherwise it locks the row, so that Stop has to wait."""
    statement = update(Mailing).filter_by(id=mailing.id, steps=mailing.steps).values(steps=mailing.steps + 1, **changes)
    return connection().execute(statement.returning(Mailing.stopped_at)).first()
