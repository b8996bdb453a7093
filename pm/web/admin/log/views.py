"""The email log's pages: the list, its export, and one email."""

from flask import Blueprint, Response, abort, render_template
from sqlalchemy import select

from pm import clock
from pm.accounts.actions import record_export
from pm.accounts.models import Permission
from pm.content.models import Template
from pm.extensions.database import db
from pm.orders.models import Order
from pm.outbox.history import log
from pm.outbox.history.acceptances import LAST_ACCEPTED_AT
from pm.outbox.models import Email
from pm.outbox.protocol.holds import Holds, diversion
from pm.rules.ruleset import rules_by_id
from pm.stores.lookup import stores_by_id
from pm.stores.settings import settings
from pm.web.access import requires
from pm.web.admin.log.message import message_of
from pm.web.downloads import csv_download, pdf_download
from pm.web.filters.log import LogFilters
from pm.web.names import content_names
from pm.web.widgets.long_grid import long_page

blueprint = Blueprint("log", __name__, url_prefix="/log")

_ROWS = log.ROWS.add_columns(Order.first_name, Order.last_name, LAST_ACCEPTED_AT)
_SORTS = {
    "id": Email.id,
    "rule": Email.rule_name,
    "recipient": Email.recipient_key,
    "status": Email.status,
    "scheduled": Email.scheduled_at,
    "sent": Email.sent_at,
    "attempts": Email.attempts,
    "created": Email.created_at,
}
_ORDERS_SUGGESTED = 5


@blueprint.get("")
@requires(Permission.LOG)
def index() -> str:
    filters = LogFilters()
    page = long_page(_ROWS, filters.which(), Email.id, _SORTS, by_time="created")
    text = filters.used.get("q")
    # With another filter, an empty page does not mean that the buyer has no email.
    no_email_found = not page.rows and len(filters.used) == 1
    return render_template(
        "log/index.html",
        filters=filters,
        page=page,
        q=text,
        orders=_orders_matching(text) if text and no_email_found else None,
        holds=Holds(),
        now=clock.now(),
        retention={settings(store_id).log_retention_days for store_id in stores_by_id()},
    )


@blueprint.get("/export.csv")
@requires(Permission.LOG)
def export() -> Response:
    filters = LogFilters()
    entries = log.entries(filters.exactly())
    record_export("emails", filter=filters.for_audit())
    return csv_download(f"email-log-{clock.now():%Y-%m-%d}.csv", log.FIELDS, (entry.values() for entry in entries))


@blueprint.get("/<bigint:email_id>")
@requires(Permission.LOG)
def show(email_id: int) -> str:
    email = db.get_or_404(Email, email_id)
    return render_template(
        "log/show.html",
        email=email,
        message=message_of(email),
        template_names=content_names(Template),
        rule=rules_by_id().get(email.rule_id),
        store=stores_by_id().get(email.store_id),
        holds=Holds(),
        tester=diversion(email.store_id),
        now=clock.now(),
    )


@blueprint.get("/<bigint:email_id>/pdfs/<sha256>")
@requires(Permission.LOG)
def pdf(email_id: int, sha256: str) -> Response:
    name = message_of(db.get_or_404(Email, email_id)).files.get(sha256) or abort(404)
    return pdf_download(name, sha256)


def _orders_matching(text: str) -> list[Order]:
    """Where a search finds no email, the order's page can say why."""
    found = select(Order).where(log.orders_found_by(text, most=_ORDERS_SUGGESTED))
    return list(db.session.scalars(found.order_by(Order.placed_at.desc()).limit(_ORDERS_SUGGESTED)))
