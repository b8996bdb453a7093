"""Mailings: count past buyers, confirm that count, and follow it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Annotated, Any, Literal

from flask import Response, g
from flask.typing import ResponseReturnValue
from pydantic import AwareDatetime, Field
from sqlalchemy import select

from pm.accounts.models import Permission
from pm.documents.models import Document
from pm.extensions.database import db
from pm.mailings import actions, audience, forecast, report
from pm.mailings.decisions import Decision, left_out, to_mail
from pm.mailings.models import MailingBuyer
from pm.mailings.queueing import is_queueing, scan_for
from pm.outbox.models import Mailing
from pm.rules.ruleset import rule_named, rules_by_id
from pm.stores.schema import Codes, Schema
from pm.web.api.management.lists import Paging, page, page_of
from pm.web.api.management.once import KEY, once
from pm.web.api.management.reading import Counted, named, read_body, read_query
from pm.web.api.management.replies import conflict, management_blueprint, require_count, shaped
from pm.web.api.management.tokens import requires_token
from pm.web.api.operations import Body, Operation
from pm.web.http.limits import HEAD_START

blueprint = management_blueprint("mailings_api", "/api/v1/mailings")

Day = Annotated[date, Field(gt=date(1900, 12, 31), lt=date(3000, 1, 1))]
State = Literal["counting", "counted", "checking", "awaiting_approval", "queueing", "queued", "paused", "stopped"]
_ID = {"id": "The mailing's `id`."}
_allowed = requires_token(Permission.MANAGE, Permission.LOG)


class NewMailing(Schema):
    rule: str
    since: Day | None = None
    until: Day | None = None
    outdated: bool = Field(False, description="Only buyers who had an older revision of a document.")
    document: str | None = Field(None, description="A code: only buyers who had an older revision of this one.")
    unknown_lots: bool = Field(False, description="Also buyers whose lot or serial number is unknown.")
    send_at: AwareDatetime | None = None


class Confirmation(Counted):
    fingerprint: str | None = Field(None, description="As read with the count, to insist on the very same buyers.")


class BuyerList(Paging):
    decision: Decision | None = None


@dataclass(frozen=True)
class MailingSummary:
    """`rule` is a code, and null if the rule was deleted. `count` is the buyers to mail."""

    id: int
    rule: str | None
    rule_name: str
    state: State
    count: int
    fingerprint: str
    left_out: dict[str, int]
    since: date | None
    until: date | None
    outdated: bool
    document: str | None
    is_reminder: bool
    send_at: datetime | None
    confirmed_at: datetime | None
    confirmed_by: str | None
    approved_by: str | None
    pause_reason: str | None


@dataclass(frozen=True)
class MailingDetails(MailingSummary):
    """`warnings` are for whoever confirms. `progress` counts `reached`, `waiting`, `in_doubt` and `not_reached`."""

    warnings: list[str]
    progress: dict[str, int]


@dataclass(frozen=True)
class CountedBuyer:
    decision: Decision
    order: str | None
    order_id: int | None
    store: str | None
    recipient: str | None
    first_name: str | None
    last_name: str | None
    reason: str


_MAILING = Body("The mailing as it now stands.", MailingDetails)


@blueprint.get("")
@_allowed
@Operation(query=Paging, replies={200: page_of(MailingSummary)})
def list_mailings() -> dict[str, Any]:
    """List mailings, newest first."""
    return page(select(Mailing), [Mailing.id], read_query(Paging), lambda rows: [_summary(row[0]) for row in rows])


@blueprint.post("")
@_allowed
@Operation(takes=Body("Whom to count.", NewMailing), replies={201: _MAILING})
def plan_mailing() -> ResponseReturnValue:
    """Count a rule's past buyers. Nothing is sent until the count is confirmed.

    Read the mailing again while its `state` is `counting`.
    """
    given, document = read_body(NewMailing), None
    if given.document:
        document = db.session.get(Document, Codes().id_of(Document, given.document, "document"))
    rule, outdated = named("rule", rule_named, given.rule), given.outdated or bool(document)
    mailing = actions.plan(rule, given.since, given.until, outdated, document, given.send_at)
    actions.include_unknown_lots(mailing, given.unknown_lots)
    return _under_way(mailing.id), 201


@blueprint.get("/<int:id>")
@_allowed
@Operation(parameters=_ID, replies={200: _MAILING})
def get_mailing(id: int) -> dict[str, Any]:
    """Read a mailing's count and progress."""
    mailing = db.get_or_404(Mailing, id)
    rule, warnings = rules_by_id().get(mailing.rule_id), []
    if rule and _state(mailing) in ("counted", "awaiting_approval"):
        warnings = [*forecast.blind_spots(mailing, rule), *forecast.cautions(mailing, rule)]
    counts = report.progress(mailing)
    progress = {each.name.lower(): counts[each] for each in report.Reach}
    return _summary(mailing) | {"warnings": list(map(str, warnings)), "progress": progress}


@blueprint.get("/<int:id>/buyers")
@_allowed
@Operation(parameters=_ID, query=BuyerList, replies={200: page_of(CountedBuyer)}, problems=(409,))
def list_mailing_buyers(id: int) -> dict[str, Any]:
    """List whom a mailing mails and leaves out, and why."""
    query, mailing = read_query(BuyerList), db.get_or_404(Mailing, id)
    if _state(mailing) in ("counting", "checking"):
        conflict("The buyers are still being counted. Ask again when the count has ended.")
    entries = audience.entries(mailing, *filter(None, [query.decision]))
    return page(entries, [MailingBuyer.position], query, _buyers, descending=False)


@blueprint.post("/<int:id>/confirm")
@_allowed
@Operation(
    parameters=_ID | KEY, takes=Body("The count that you read.", Confirmation), replies={200: _MAILING}, problems=(409,)
)
@once
def confirm_mailing(id: int) -> dict[str, Any]:
    """Agree to the count, and so start the mailing.

    It first checks that the buyers are still the same. If they are not, its `state` goes back to `counted`.
    """
    given, mailing = read_body(Confirmation), db.get_or_404(Mailing, id)
    if _state(mailing) == "counting":
        conflict("The buyers are still being counted. Confirm when the state is counted.")
    if mailing.stopped_at:
        conflict("This mailing was stopped. Start a new one for the buyers who are left.")
    require_count(given.count, _count(mailing))
    is_agreed = actions.confirm(mailing, g.caller.name, given.fingerprint or mailing.fingerprint)
    details = _under_way(id)
    if not is_agreed or details["state"] in ("counting", "counted"):
        detail = "Nothing is sent yet: the buyers, the rule or its template changed, or the count was old."
        conflict(f"{detail} Read the new count, and confirm that.", count=details["count"])
    return details


@blueprint.post("/<int:id>/stop")
@_allowed
@Operation(parameters=_ID, replies={200: _MAILING}, problems=(409,))
def stop_mailing(id: int) -> dict[str, Any]:
    """Stop a mailing, and cancel its waiting emails."""
    if not (mailing := db.get_or_404(Mailing, id)).confirmed_at:
        conflict("This mailing has not started. Delete it instead.")
    actions.stop(mailing)
    return get_mailing(id)


@blueprint.post("/<int:id>/resume")
@_allowed
@Operation(parameters=_ID | KEY, replies={200: _MAILING}, problems=(409,))
@once
def resume_mailing(id: int) -> dict[str, Any]:
    """End a mailing's pause for bounces or complaints."""
    if not actions.resume(db.get_or_404(Mailing, id)):
        conflict("The mailing is not paused.")
    return get_mailing(id)


@blueprint.delete("/<int:id>")
@_allowed
@Operation(parameters=_ID, replies={204: Body("It is deleted, and nobody is mailed.")}, problems=(409,))
def delete_mailing(id: int) -> Response:
    """Drop a count, or reject a mailing that waits for approval."""
    if (mailing := db.get_or_404(Mailing, id)).awaits_approval:
        actions.reject(mailing)
    else:
        actions.discard(id)
    if db.session.scalar(select(Mailing.id).filter_by(id=id)):
        conflict("This mailing has started. Stop it instead.")
    return Response(status=204)


def _under_way(id: int) -> dict[str, Any]:
    scan_for(id, HEAD_START)
    db.session.expire_all()
    return get_mailing(id)


def _state(mailing: Mailing) -> State:
    if mailing.stopped_at:
        return "stopped"
    if mailing.confirmed_at:
        return "paused" if mailing.pause_reason else "queueing" if is_queueing(mailing) else "queued"
    if mailing.awaits_approval:
        return "awaiting_approval"
    if mailing.agreed_fingerprint is not None:
        return "checking"
    return "counting" if mailing.in_progress else "counted"


def _count(mailing: Mailing) -> int:
    """While a confirmed mailing goes through its buyers again, its tally is incomplete."""
    return to_mail(mailing) if _state(mailing) in ("counting", "counted") else mailing.expected


def _summary(mailing: Mailing) -> dict[str, Any]:
    rule = rules_by_id().get(mailing.rule_id)
    figures = {"state": _state(mailing), "count": _count(mailing), "left_out": left_out(mailing)}
    return shaped(MailingSummary, mailing, rule=rule and rule.code, **figures)


def _buyers(rows: Sequence[Any]) -> list[dict[str, Any]]:
    return [
        shaped(CountedBuyer, row, order=row.number, store=row.code, recipient=row.email, reason=audience.why(row))
        for row in rows
    ]
