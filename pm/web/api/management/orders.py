"""Orders, with Send now and revoking their links."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from flask import Response
from sqlalchemy import select
from sqlalchemy.orm import selectinload

from pm import clock
from pm.accounts.models import Permission
from pm.buyer_page.actions import revoke_links
from pm.errors import UserError
from pm.extensions.database import db
from pm.orders.models import Order, OrderState
from pm.orders.units import all_attributes
from pm.outbox.by_hand.sendable import events_of, sendable_for
from pm.outbox.history import log
from pm.outbox.models import Email
from pm.outbox.reasons import ORDER_CLOSED
from pm.rules.ruleset import rule_named
from pm.sending import actions
from pm.stores.models import Source, Store
from pm.stores.schema import Codes, Schema
from pm.web.api.management.emails import CHANGED, LoggedEmail, changed_one, logged
from pm.web.api.management.lists import filled, filters_of, page, page_of
from pm.web.api.management.once import KEY, once
from pm.web.api.management.reading import named, read_body, read_query
from pm.web.api.management.replies import conflict, management_blueprint, shaped
from pm.web.api.management.tokens import requires_token
from pm.web.api.operations import Body, Operation
from pm.web.filters.orders import OrderFilters
from pm.web.widgets.grid import MAX_ROWS, count_up_to

blueprint = management_blueprint("orders_api", "/api/v1/orders")

OrderList = filters_of(
    OrderFilters,
    q="The start of an order's number, a buyer's address or name, a SKU or a lot.",
    trouble="lacking (a document) or matching (failed recently).",
)
_ID = {"id": "The order's `id` in the list, which is not the shop's."}


@dataclass(frozen=True)
class StoredLine:
    id: str
    sku: str | None
    name: str
    qty: float
    qty_cancelled: float
    qty_refunded: float
    attributes: dict[str, str]


@dataclass(frozen=True)
class StoredOrder:
    """`source` and `store` are codes, and empty if that was deleted."""

    id: int
    source: str
    shop_id: str
    number: str
    store: str
    state: OrderState
    placed_at: datetime
    email: str
    first_name: str
    last_name: str
    locale: str | None
    country: str | None
    lines: list[StoredLine]


@dataclass(frozen=True)
class OrderWithEmails(StoredOrder):
    """`sendable` has the codes of the rules whose email can be sent for it."""

    emails: list[LoggedEmail]
    sendable: list[str]


class SendNow(Schema):
    rule: str  # its code


@blueprint.get("")
@requires_token(Permission.LOG)
@Operation(query=OrderList, replies={200: page_of(StoredOrder)})
def list_orders() -> dict[str, Any]:
    """List orders, newest first."""
    query = read_query(OrderList)
    which = filled(OrderFilters, query).which()
    if query.q and count_up_to(select(Order.id).where(which), MAX_ROWS + 1) > MAX_ROWS:
        raise UserError("This search finds more than 10,000 orders. Give more of it, or add a filter.", "q")
    orders = select(Order).options(selectinload(Order.lines))
    return page(orders, [Order.placed_at, Order.id], query, lambda rows: _stored([row[0] for row in rows]), which)


@blueprint.get("/<bigint:id>")
@requires_token(Permission.LOG)
@Operation(parameters=_ID, replies={200: Body("The order.", OrderWithEmails)})
def get_order(id: int) -> dict[str, Any]:
    """Read an order and its emails."""
    order = db.get_or_404(Order, id)
    emails = db.session.execute(log.ROWS.where(Email.order_id == id).order_by(Email.id)).all()
    sendable = [each.rule.code for each in sendable_for(order, events_of(order)).values()]
    return _stored([order])[0] | {"emails": logged(emails), "sendable": sendable}


@blueprint.post("/<bigint:id>/send")
@requires_token(Permission.LOG)
@Operation(parameters=_ID | KEY, takes=Body("The rule's code.", SendNow), replies={200: CHANGED}, problems=(409,))
@once
def send_for_order(id: int) -> dict[str, Any]:
    """Send a rule's email for an order now, also if it has gone before."""
    order, rule = db.get_or_404(Order, id), named("rule", rule_named, read_body(SendNow).rule)
    if closed := ORDER_CLOSED.get(order.state):
        conflict(f"Nothing was done. {closed}.")
    if rule.id not in (sendables := sendable_for(order, events_of(order))):
        conflict("This rule is switched off or does not match the order, so its email cannot be sent.")
    return changed_one(actions.send_now(order, sendables[rule.id], clock.now()))


@blueprint.post("/<bigint:id>/revoke")
@requires_token(Permission.LOG)
@Operation(parameters=_ID, replies={204: Body("The links in every email and letter so far stop working.")})
def revoke_order_links(id: int) -> Response:
    """Revoke the buyer's links for an order."""
    revoke_links(db.get_or_404(Order, id))
    return Response(status=204)


def _stored(orders: Sequence[Order]) -> list[dict[str, Any]]:
    codes = Codes()
    return [
        shaped(
            StoredOrder,
            order,
            source=codes.code_of(Source, order.source_id),
            store=codes.code_of(Store, order.store_id),
            lines=[shaped(StoredLine, line, attributes=all_attributes(line)) for line in order.lines],
        )
        for order in orders
    ]
