"""The email log, with Resend and Cancel, and proof of sending."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any

from flask import abort, g
from sqlalchemy import select

from pm import clock
from pm.accounts.models import Permission
from pm.extensions.database import db
from pm.outbox.actions import Selection, cancel, forecast_cancel
from pm.outbox.by_hand.changes import ActionResult
from pm.outbox.history import log, proof
from pm.outbox.history.models import Proof
from pm.outbox.models import Delivery, Email, Status
from pm.rules.ruleset import rules_by_id
from pm.sending import actions
from pm.sending.forecast import forecast_resend
from pm.stores.fields import check_address
from pm.stores.lookup import stores_by_id
from pm.stores.schema import Schema, checked
from pm.web.api.management.lists import Paging, filled, filters_of, page, page_of
from pm.web.api.management.once import KEY, once
from pm.web.api.management.reading import Counted, Query, read_body, read_query
from pm.web.api.management.replies import WRONG_COUNT, conflict, management_blueprint, require_count, shaped
from pm.web.api.management.tokens import requires_token
from pm.web.api.operations import Body, Operation
from pm.web.filters.log import LogFilters
from pm.web.filters.proof import ProofFilters

blueprint = management_blueprint("emails_api", "/api/v1")

_WORDS = {
    "q": "The start of an order's number, a buyer's address or name, a SKU or a lot.",
    "status": "pending, sent, failed or cancelled; or due, later, backlog, no_file, bounced or complained.",
    "failed_since": "A day in UTC: only emails that failed on it or later.",
    "failed_until": "A day in UTC: only emails that failed on it or earlier.",
    "reason": "Why an email waits for a file, as the admin's links give it.",
}
EmailFilters, EmailList = filters_of(LogFilters, Query, **_WORDS), filters_of(LogFilters, Paging, **_WORDS)
ProofList = filters_of(ProofFilters, order="Its number.", buyer="The start of an address.", mailing="Its id.")
_ID = {"email_id": "The email's `id`."}


@dataclass(frozen=True)
class LoggedEmail(log.LogEntry):
    """An email. `rule` is its rule's name, and `order` its order's number. A code is null if that was deleted."""

    rule_code: str | None
    store: str | None
    order_id: int
    mailing_id: int | None


@dataclass(frozen=True)
class ProofEntry:
    id: int
    order: str
    recipient: str
    document: str | None
    revision: int | None
    sha256: str | None
    sent_at: datetime
    reply: str
    file_name: str | None
    rule: str
    downloaded_at: datetime | None
    delivery: Delivery | None


@dataclass(frozen=True)
class Changed:
    """How many emails were changed, and how many were left alone, by reason."""

    changed: int
    left_out: dict[str, int]


class Resend(Schema):
    address: Annotated[str, checked(check_address)] | None = None  # a correction, for this email only


CHANGED = Body("It is committed.", Changed)


def logged(rows: Sequence[Any]) -> list[dict[str, Any]]:
    rules = {id: rule.code for id, rule in rules_by_id().items()}
    stores = {id: store.code for id, store in stores_by_id().items()}
    return [shaped(LoggedEmail, row, rule_code=rules.get(row.rule_id), store=stores.get(row.store_id)) for row in rows]


def changed(result: ActionResult) -> dict[str, Any]:
    left_out = {
        "It is being sent at this moment": result.being_sent,
        "It is not Pending": result.not_pending,
        "It has finished meanwhile": result.finished_meanwhile,
        **{str(reason): count for reason, count in result.would_not_go.items()},
    }
    return {"changed": result.changed, "left_out": {reason: count for reason, count in left_out.items() if count}}


def changed_one(result: ActionResult) -> dict[str, Any]:
    reply = changed(result)
    return reply if result.changed else conflict(f"Nothing was done. {'. '.join(reply['left_out'])}.")


@blueprint.get("/emails")
@requires_token(Permission.LOG)
@Operation(query=EmailList, replies={200: page_of(LoggedEmail)})
def list_emails() -> dict[str, Any]:
    """List the email log, newest first."""
    query = read_query(EmailList)
    return page(log.ROWS, [Email.created_at, Email.id], query, logged, filled(LogFilters, query).exactly())


@blueprint.get("/emails/<bigint:email_id>")
@requires_token(Permission.LOG)
@Operation(parameters=_ID, replies={200: Body("The email.", LoggedEmail)})
def get_email(email_id: int) -> dict[str, Any]:
    """Read an email's entry in the log."""
    return logged(db.session.execute(log.ROWS.where(Email.id == email_id)).all() or abort(404))[0]


@blueprint.post("/emails/<bigint:email_id>/resend")
@requires_token(Permission.LOG)
@Operation(
    parameters=_ID | KEY,
    takes=Body("`address` corrects the recipient.", Resend, required=False),
    replies={200: CHANGED},
    problems=(409,),
)
@once
def resend_email(email_id: int) -> dict[str, Any]:
    """Send an email again."""
    address = read_body(Resend).address
    return changed_one(actions.resend_one(db.get_or_404(Email, email_id), address, clock.now()))


@blueprint.post("/emails/<bigint:email_id>/cancel")
@requires_token(Permission.LOG)
@Operation(parameters=_ID, replies={200: CHANGED}, problems=(409,))
def cancel_email(email_id: int) -> dict[str, Any]:
    """Cancel a Pending email."""
    db.get_or_404(Email, email_id)
    return changed_one(cancel(Selection(Email.id == email_id, [email_id]), clock.now(), g.caller.name))


@blueprint.post("/emails/resend")
@requires_token(Permission.LOG, Permission.MANAGE)
@Operation(
    query=EmailFilters, parameters=KEY, takes=Body(WRONG_COUNT, Counted), replies={200: CHANGED}, problems=(409,)
)
@once
def resend_emails() -> dict[str, Any]:
    """Send all emails that the filters find again."""
    expected, emails, now = read_body(Counted).count, _filtered(), clock.now()
    require_count(expected, forecast_resend(emails.as_of(now), True).going.total())
    return changed(actions.resend(emails, now))


@blueprint.post("/emails/cancel")
@requires_token(Permission.LOG)
@Operation(query=EmailFilters, takes=Body(WRONG_COUNT, Counted), replies={200: CHANGED}, problems=(409,))
def cancel_emails() -> dict[str, Any]:
    """Cancel all Pending emails that the filters find."""
    expected, emails, now = read_body(Counted).count, _filtered(), clock.now()
    require_count(expected, forecast_cancel(emails.as_of(now)).get(Status.PENDING, 0))
    return changed(cancel(emails, now, g.caller.name))


@blueprint.get("/proof")
@requires_token(Permission.LOG)
@Operation(query=ProofList, replies={200: page_of(ProofEntry)})
def list_proof() -> dict[str, Any]:
    """List proof of sending, newest first."""
    query = read_query(ProofList)
    conditions, entries = filled(ProofFilters, query).conditions(), select(Proof.id, *proof.COLUMNS)
    return page(entries, [Proof.id], query, lambda rows: [shaped(ProofEntry, row) for row in rows], *conditions)


def _filtered() -> Selection:
    filters = filled(LogFilters, read_query(EmailFilters))
    return Selection(filters.exactly(), audit_details={"filter": filters.for_audit()})
