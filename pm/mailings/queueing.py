"""Counts or queues a mailing in batches. Emails commit with the cursor, so a crash loses and repeats nothing."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from sqlalchemy import select, update

from pm import clock
from pm.extensions.database import connection, db, prefer_index_scans
from pm.mailings.buyers import BuyerScan, Cursor
from pm.mailings.decisions import Decision, decide
from pm.matching.matcher import Conditions
from pm.outbox import reasons
from pm.outbox.models import Email, Mailing
from pm.outbox.queue import insert_emails
from pm.outbox.restores import fail_if_original_sent
from pm.rules.models import Rule
from pm.rules.ruleset import rules_by_id

_ENDED = {"in_progress": False, "last_email_key": "", "last_order_id": 0}


def unfinished() -> list[int]:
    return list(connection().scalars(select(Mailing.id).where(Mailing.in_progress).order_by(Mailing.id)))


def scan_for(mailing_id: int, seconds: float) -> None:
    end = time.monotonic() + seconds
    for _ in scan(mailing_id):
        if time.monotonic() > end:
            return


def scan(mailing_id: int) -> Iterator[None]:
    """Counts or queues to the end, and yields after each commit."""
    scans: dict[tuple[int, int], BuyerScan] = {}  # reading 50,000 patterns takes longer than a batch
    while (mailing := db.session.get(Mailing, mailing_id, populate_existing=True)) and mailing.in_progress:
        mailing = _first_in_line(mailing)
        if rule := rules_by_id().get(mailing.rule_id):
            if (key := (mailing.id, mailing.rule_version)) not in scans:
                scans[key] = BuyerScan(Conditions.from_json(mailing.conditions or {}), mailing.since, mailing.until)
            _step(mailing, rule, scans[key])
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


def _step(mailing: Mailing, rule: Rule, scan: BuyerScan) -> None:
    prefer_index_scans()
    # All reading comes before the first write, which on SQLite makes intake wait.
    buyers, cursor = scan.buyers_after(Cursor(mailing.last_email_key, mailing.last_order_id))
    decided = list(decide(mailing, rule, buyers)) if buyers else []
    changes: dict[str, Any] = {"tally": Counter(mailing.tally) + Counter(decision for decision, _ in decided)}
    changes |= {"last_email_key": cursor.email_key, "last_order_id": cursor.order_id} if cursor else _ENDED
    mailed = (new_email for decision, new_email in decided if decision in (Decision.MAILED, Decision.LACKS_FILES))
    if not mailing.sample and (first := next(mailed, None)):
        changes["sample"] = sorted({item["order_id"] for item in first.items})
    if (row := _advance(mailing, changes)) and mailing.confirmed_at:
        # A stopped mailing still scans to the end, so that its report names everybody who was not reached.
        stop = reasons.MAILING_STOPPED if row.stopped_at else None
        insert_emails(
            [replace(new_email, skip_reason=new_email.skip_reason or stop) for _, new_email in decided if new_email]
        )
        fail_if_original_sent(Email.order_id, [new_email.order_id for _, new_email in decided if new_email])


def _advance(mailing: Mailing, changes: dict[str, Any]) -> Any:
    """Returns None if another worker has taken this step. Otherwise it locks the row, so that Stop has to wait."""
    statement = update(Mailing).filter_by(id=mailing.id, steps=mailing.steps).values(steps=mailing.steps + 1, **changes)
    return connection().execute(statement.returning(Mailing.stopped_at)).first()
