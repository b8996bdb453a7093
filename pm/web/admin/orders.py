"""Orders, their events, and sending a rule's email for one of them."""

from collections import defaultdict
from typing import Any

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from sqlalchemy import ColumnElement, and_, or_, select

from pm import clock
from pm.accounts.models import Permission
from pm.buyer_page.actions import revoke_links
from pm.catalogue.lookup import filled_lines
from pm.errors import UserError
from pm.extensions.database import db
from pm.intake.platforms import shop_admin_url
from pm.orders.models import EVENTS_WAIT_FOR, EventOutcome, Order, OrderEvent, same_order
from pm.orders.units import all_attributes
from pm.outbox.by_hand.send_warnings import warnings_for
from pm.outbox.by_hand.sendable import events_of, sendable_for
from pm.outbox.history import log
from pm.outbox.history.acceptances import LAST_ACCEPTED_AT
from pm.outbox.history.models import LedgerEntry
from pm.outbox.lacking_documents import LACKS_DOCUMENTS
from pm.outbox.models import Delivery, Email, Status
from pm.outbox.protocol.holds import Holds
from pm.sending import actions
from pm.stores.lookup import stores_by_id
from pm.stores.models import Source
from pm.web.access import requires
from pm.web.admin.log.results import report_resent
from pm.web.filters.orders import OrderFilters
from pm.web.forms.questions import asked_at, confirm, is_agreed
from pm.web.navigation import done
from pm.web.widgets.grid import page_of
from pm.web.widgets.long_grid import long_page

blueprint = Blueprint("orders", __name__, url_prefix="/orders")

_SORTS = {"number": Order.number_key, "buyer": Order.name_key, "address": Order.email_key, "placed": Order.placed_at}


@blueprint.get("")
@requires(Permission.LOG)
def index() -> str:
    used = (filters := OrderFilters()).read()
    page = long_page(select(Order.id, Order), filters.which(), Order.id, _SORTS, by_time="placed")
    statuses = _statuses_of([row.id for row in page.rows])
    return render_template(
        "orders/index.html", filters=filters, used=used, q=used.get("q"), page=page, statuses=statuses
    )


@blueprint.get("/<bigint:order_id>")
@requires(Permission.LOG)
def show(order_id: int) -> str:
    order = db.get_or_404(Order, order_id)
    events = events_of(order)
    return render_template(
        "orders/show.html",
        order=order,
        events=events,
        names={line.id: line.name or line.sku for line in order.lines},
        lines=[(line, all_attributes(line)) for line in filled_lines(order.source_id, order.lines)],
        emails=db.session.execute(
            log.ROWS.add_columns(LAST_ACCEPTED_AT).where(Email.order_id == order.id).order_by(Email.id)
        ).all(),
        lacking=db.session.scalars(select(Email).where(Email.order_id == order.id, LACKS_DOCUMENTS)).all(),
        sendables=sendable_for(order, events),
        replaced=db.session.scalar(select(Order).filter_by(source_id=order.source_id, external_id=order.replaces)),
        shop_url=shop_admin_url(order.source, order),
        store=stores_by_id().get(order.store_id),
        holds=Holds(),
        now=clock.now(),
    )


@blueprint.route("/<bigint:order_id>/send/<int:rule_id>", methods=["GET", "POST"])
@requires(Permission.LOG)
def send(order_id: int, rule_id: int) -> ResponseReturnValue:
    order = db.get_or_404(Order, order_id)
    if not (sendable := sendable_for(order, events_of(order)).get(rule_id)):
        raise UserError(_("This rule is switched off or does not match the order, so its email cannot be sent."))
    rule, back = sendable.rule, url_for(".show", order_id=order_id)
    address, obstacle = actions.forecast_send_now(order, sendable)
    if is_agreed(address, obstacle, [(item["sku"], item["qty"]) for item in sendable.items]):
        report_resent(actions.send_now(order, sendable, asked_at()))
        return redirect(back)
    return render_template(
        "orders/send.html",
        order=order,
        sendable=sendable,
        address=address,
        covered=db.session.get(LedgerEntry, (order.source_id, order.external_id, rule_id)),
        obstacle=obstacle,
        warnings=warnings_for(rule.id, order.store_id),
        back=back,
        asked_at=asked_at(),
    )


@blueprint.route("/<bigint:order_id>/revoke", methods=["GET", "POST"])
@requires(Permission.LOG)
def revoke(order_id: int) -> ResponseReturnValue:
    order, back = db.get_or_404(Order, order_id), url_for(".show", order_id=order_id)
    question = _("Revoke the buyer's links for order %(number)s?", number=order.number)
    consequence = _(
        "The links to this order's page and files stop working, in every email and letter so far. "
        "Resend an email to give the buyer a new link."
    )
    confirm(question, consequence, _("Revoke links"), back)
    revoke_links(order)
    return done(_("The links are revoked."), back)


@blueprint.get("/waiting")
@requires(Permission.LOG)
def waiting() -> str:
    # Only the nightly job marks an event as expired, so its age decides too.
    overdue = or_(OrderEvent.outcome == EventOutcome.EXPIRED, OrderEvent.received_at < clock.now() - EVENTS_WAIT_FOR)
    expired = "expired" in request.args
    which = and_(OrderEvent.applied_at.is_(None), overdue if expired else ~overdue)
    return _event_grid("orders/waiting.html", which, expired=expired, wait=EVENTS_WAIT_FOR)


@blueprint.get("/errors")
@requires(Permission.LOG)
def errors() -> str:
    return _event_grid("orders/errors.html", OrderEvent.error.is_not(None))


def _event_grid(template: str, which: ColumnElement[bool], **context: Any) -> str:
    query = (
        select(OrderEvent, Source.name.label("source"), Order.id.label("order_id"), Order.number)
        .outerjoin(Source, Source.id == OrderEvent.source_id)
        .outerjoin(Order, same_order(OrderEvent))
    )
    page = page_of(query.where(which), OrderEvent.id, {"received": OrderEvent.received_at}, default="-received")
    return render_template(template, page=page, **context)


def _statuses_of(order_ids: list[int]) -> dict[int, list[str]]:
    statuses = defaultdict(list)
    emails = select(Email.order_id, Email.status, Email.diverted_to, Email.delivery, LAST_ACCEPTED_AT)
    for email in db.session.execute(emails.where(Email.order_id.in_(order_ids))):
        statuses[email.order_id].append(
            "diverted" if email.status == Status.SENT and email.diverted_to else email.status
        )
        if email.last_accepted_at:  # whatever became of a Resend
            statuses[email.order_id].append(Status.SENT)
        if email.delivery == Delivery.BOUNCED:
            statuses[email.order_id].append(Delivery.BOUNCED)
    return statuses
