"""What an admin does to a mailing: plan, confirm, approve, resume and stop it. Each commits."""

import json
from datetime import date, datetime, timedelta
from hashlib import sha256
from typing import Any

from flask_babel import gettext as _
from sqlalchemy import and_, delete, select, update

from pm import clock
from pm.accounts import audit
from pm.accounts.actions import record_export
from pm.documents.models import Document
from pm.errors import UserError
from pm.extensions.database import connection, database_time, db, execute_counting_rows
from pm.mailings import audience
from pm.mailings.decisions import to_mail
from pm.mailings.queueing import label, lock_mailings_of_rule
from pm.outbox import reasons
from pm.outbox.cancel import cancel_many
from pm.outbox.delivery.mailing_pause import IS_PAUSED
from pm.outbox.frozen_text import text_of
from pm.outbox.models import Email, Mailing
from pm.rules.links import templates_by_id
from pm.rules.models import Rule
from pm.rules.ruleset import rules_by_id
from pm.text import translatable

COUNT_HOLDS_FOR = timedelta(hours=1)
PLANS_KEPT_FOR = timedelta(days=1)
SCHEDULED_WITHIN = timedelta(days=365)

_UNCONFIRMED = Mailing.confirmed_at.is_(None)
AWAITS_APPROVAL = and_(_UNCONFIRMED, Mailing.requested_at.is_not(None), Mailing.rule_id.in_(select(Rule.id)))


def plan(
    rule: Rule,
    since: date | None = None,
    until: date | None = None,
    outdated: bool = False,
    document: Document | None = None,
    send_at: datetime | None = None,
) -> Mailing:
    """A mailing that counts its buyers, and queues nothing until it is confirmed."""
    _check(rule, outdated)
    if since and until and until < since:
        raise UserError(_("Choose a last day that is not before the first."), "until")
    if document and document.kind not in rule.document_kinds:
        raise UserError(_("Choose a rule that attaches documents of the kind %(kind)s.", kind=document.kind), "rule")
    if send_at and not clock.now() < send_at <= clock.now() + SCHEDULED_WITHIN:
        raise UserError(_("Choose a time within the next year, or none to send at once."), "send_at")
    discard_abandoned()
    scope = {"since": since, "until": until, "outdated": outdated, "document": document and document.code}
    db.session.add(mailing := Mailing(rule_id=rule.id, steps=0, send_at=send_at, **scope, **_new_count(rule)))
    db.session.commit()
    return mailing


def confirm(mailing: Mailing, admin: str, seen: str | None = None) -> bool:
    """Agrees to the count, once however often it is asked. The mailing starts if its check finds the same buyers.

    `seen` is the fingerprint of the count that the admin read. Returns False if that count is already out of date.
    """
    lock_mailings_of_rule(mailing)
    db.session.refresh(mailing)
    if _is_agreed(mailing):
        db.session.commit()
        return True
    rule = _rule_of(mailing)
    if (
        mailing.in_progress
        or rule.version != mailing.rule_version
        or mailing.text not in (None, _text_of(rule))  # a count from 1.0.0 has none
        or mailing.counted_at < clock.now() - COUNT_HOLDS_FOR
    ):
        _restart(mailing, _new_count(rule))
        db.session.commit()
        return False
    if is_current := seen in (None, mailing.fingerprint):
        agreed = {"agreed_fingerprint": mailing.fingerprint, "agreed_at": database_time(), "confirmed_by": admin}
        _restart(mailing, _new_scan(rule, mailing.text) | agreed, expected=to_mail(mailing), text=_text_of(rule))
    db.session.commit()
    return is_current


def approve(mailing: Mailing, admin: str) -> None:
    """Starts a mailing that waits for a second user, with the text and the buyers that the first confirmed."""
    if admin == mailing.confirmed_by:
        raise UserError(_("Another user must approve this mailing, since you confirmed it."))
    lock_mailings_of_rule(mailing)
    start = {"in_progress": True, "tally": {}, "steps": Mailing.steps + 1, "confirmed_at": database_time()}
    waiting = update(Mailing).where(Mailing.id == mailing.id, AWAITS_APPROVAL)
    if execute_counting_rows(waiting.values(approved_by=admin, **start)):
        audit.record(translatable("approved"), "mailings", label(mailing), count=mailing.expected)
    elif not connection().scalar(select(Mailing.confirmed_at).filter_by(id=mailing.id)):
        raise UserError(_("This mailing is not waiting for approval."))
    db.session.commit()


def reject(mailing: Mailing) -> None:
    """Deletes a mailing that waits for approval. Whoever confirmed it may do so too."""
    mailing_id, name = mailing.id, label(mailing)
    if not execute_counting_rows(delete(Mailing).where(Mailing.id == mailing_id, AWAITS_APPROVAL)):
        raise UserError(_("This mailing is not waiting for approval."))
    audit.record(translatable("rejected"), "mailings", name)
    audience.forget(mailing_id)
    db.session.commit()


def include_unknown_lots(mailing: Mailing, included: bool) -> None:
    """Counts again, with or without the buyers whose lot is unknown."""
    lock_mailings_of_rule(mailing)
    db.session.refresh(mailing)
    if mailing.with_unknown_lots != included:
        if _is_agreed(mailing):
            raise UserError(_("This mailing is already confirmed. Start a new one for the other buyers."))
        _restart(mailing, _new_count(_rule_of(mailing)), with_unknown_lots=included)
    db.session.commit()


def discard(mailing_id: int) -> None:
    if execute_counting_rows(delete(Mailing).where(Mailing.id == mailing_id, _UNCONFIRMED)):
        audience.forget(mailing_id)
    db.session.commit()


def discard_abandoned() -> None:
    old = select(Mailing.id).where(_UNCONFIRMED, ~AWAITS_APPROVAL, Mailing.counted_at < clock.now() - PLANS_KEPT_FOR)
    for mailing_id in connection().scalars(old).all():
        discard(mailing_id)


def stop(mailing: Mailing) -> int:
    """Returns how many emails it cancelled. An email that is being sent at this moment is not stopped."""
    running = update(Mailing).where(Mailing.id == mailing.id, ~_UNCONFIRMED, Mailing.stopped_at.is_(None))
    stopped = execute_counting_rows(running.values(stopped_at=clock.now()))
    cancelled = cancel_many(Email.mailing_id == mailing.id, reasons.MAILING_STOPPED)
    if stopped or cancelled:
        audit.record(translatable("stopped"), "mailings", label(mailing), count=cancelled)
    db.session.commit()
    return cancelled


def resume(mailing: Mailing) -> bool:
    """Ends a pause for bounces or complaints. Returns False if there was none."""
    paused = update(Mailing).where(Mailing.id == mailing.id, IS_PAUSED)
    if resumed := execute_counting_rows(paused.values(pause_reason=None, resumed_at=clock.now())):
        audit.record(translatable("resumed"), "mailings", label(mailing))
    db.session.commit()
    return bool(resumed)


def note_export(mailing: Mailing) -> None:
    record_export("mailings", label(mailing))


def _is_agreed(mailing: Mailing) -> bool:
    """Also while its count is being checked, or waits for approval."""
    return bool(mailing.confirmed_at or mailing.requested_at or mailing.agreed_fingerprint is not None)


def _restart(mailing: Mailing, scan: dict[str, Any], **values: Any) -> None:
    db.session.execute(update(Mailing).filter_by(id=mailing.id).values(steps=Mailing.steps + 1, **scan, **values))


def _rule_of(mailing: Mailing) -> Rule:
    if not (rule := rules_by_id().get(mailing.rule_id)):
        raise UserError(_("The rule was deleted. Start a new mailing with another one."))
    _check(rule, mailing.outdated)
    return rule


def _check(rule: Rule, outdated: bool) -> None:
    if not rule.sends_email or rule.template_id is None:
        raise UserError(_("Switch on this rule's email and give it a template first."), "rule")
    if rule.after and not rule.names_products:
        raise UserError(_("This follow-up names no products. Give it SKUs, or choose another rule."), "rule")
    if outdated and not rule.document_kinds:
        raise UserError(_("Only documents have revisions. Choose a rule that attaches documents."), "rule")


def _text_of(rule: Rule) -> dict[str, Any] | None:
    template = templates_by_id().get(rule.template_id)
    return text_of(template) if template else None


def _new_count(rule: Rule) -> dict[str, Any]:
    counted = {"rule_name": rule.name, "rule_version": rule.version, "conditions": rule.conditions.to_json()}
    text = _text_of(rule)
    return _new_scan(rule, text) | counted | {"text": text, "counted_at": clock.now(), "agreed_at": None}


def _new_scan(rule: Rule, text: dict[str, Any] | None) -> dict[str, Any]:
    start = {"in_progress": True, "last_email_key": "", "last_order_id": 0, "tally": {}, "sample": []}
    # The count of an edited rule or template is another count.
    digest = int(sha256(json.dumps(text, sort_keys=True).encode()).hexdigest()[:30], 16) if text else 0
    return start | {"unknown_lots": 0, "fingerprint": f"{rule.version + digest:x}"}
