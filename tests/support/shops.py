"""Payloads in each platform's shape, and their signed delivery. Times are seconds after the source was connected."""

import base64
import hmac
import json
from datetime import UTC, datetime, timedelta

from sqlalchemy import func, select

from pm.extensions.database import db
from pm.intake.notifications.models import Notification
from pm.orders.models import Order
from tests.support.builders import make_rule, make_source, make_template, secret_of

CONNECTED = datetime.now(UTC).replace(microsecond=0) - timedelta(hours=1)
LONG_AGO = -400 * 24 * 3600


def connect(kind, **values):
    """A source whose code is its kind."""
    return make_source(kind, kind, **{"connected_at": CONNECTED} | values)


def make_rules(skus="SOLV-*"):
    """One for each trigger, whose mail has its code as the subject, and lists the SKUs and the tracking numbers."""
    body = (
        "{% for item in items %}{{ item.sku }} {% endfor %}{% for t in shipment.tracking %}{{ t.number }}{% endfor %}"
    )
    triggers = {"placed": "order.placed", "invoiced": "invoice.created", "shipped": "shipment.created"}
    for code, trigger in triggers.items():
        make_rule(code, skus, trigger=trigger, template=make_template(body, subject=code))


def at(seconds, shape="%Y-%m-%dT%H:%M:%S"):
    return None if seconds is None else (CONNECTED + timedelta(seconds=seconds)).strftime(shape)


def deliver(client, kind, topic, payload, secret=None, headers=()):
    body = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    digest = hmac.digest((secret or secret_of(kind)).encode(), body, "sha256")
    encoded = base64.b64encode(digest).decode()
    own = {
        "magento": {"X-Magento-Signature": digest.hex()},
        "shopify": {"X-Shopify-Hmac-Sha256": encoded, "X-Shopify-Topic": topic, "X-Shopify-Shop-Domain": "a.example"},
        "woocommerce": {"X-WC-Webhook-Signature": encoded, "X-WC-Webhook-Topic": topic},
    }
    path = f"/hooks/magento/{topic}" if kind == "magento" else f"/hooks/{kind}"
    return client.post(path, data=body, headers=own[kind] | dict(headers))


def notifications():
    db.session.commit()
    return db.session.scalars(select(Notification).order_by(Notification.id)).all()


def orders():
    db.session.commit()
    return db.session.scalars(
        select(Order).order_by(Order.source_id, func.length(Order.external_id), Order.external_id)
    ).all()


def magento_time(seconds):
    return at(seconds, "%Y-%m-%d %H:%M:%S")


def magento_item(item_id=1, sku="SOLV-5", **values):
    item = {"item_id": item_id, "sku": sku, "name": f"Product {sku}", "product_type": "simple", "price": 19.9}
    return item | {"qty_ordered": 1} | values


def magento_order(id=7, created=0, updated=None, email="ann@example.com", **values):
    return {
        "entity_id": id,
        "increment_id": f"{id:09}",
        "state": "new",
        "store_id": 1,
        "customer_group_id": 0,
        "customer_email": email,
        "billing_address": {"firstname": "Ann", "lastname": "Lee"},
        "order_currency_code": "EUR",
        "grand_total": 19.9,
        "created_at": magento_time(created),
        "updated_at": magento_time(created if updated is None else updated),
        "items": [magento_item()],
    } | values


def magento_document(id=1, order=7, lines=(1,), created=10, **values):
    """An invoice, a shipment or a credit memo."""
    items = [{"order_item_id": line, "qty": 1} for line in lines]
    times = dict.fromkeys(("created_at", "updated_at"), magento_time(created))
    return {"entity_id": id, "order_id": order, "increment_id": f"D{id}", "items": items} | times | values


def shopify_time(seconds):
    return at(seconds, "%Y-%m-%dT%H:%M:%S+00:00")


def shopify_item(id=1, sku="SOLV-5", **values):
    return {"id": id, "sku": sku, "name": f"Product {sku}", "price": "19.90", "quantity": 1} | values


def shopify_order(id=7, created=0, updated=None, email="ann@example.com", **values):
    return {
        "id": id,
        "name": f"#{id}",
        "email": email,
        "customer": {"first_name": "Ann", "last_name": "Lee"},
        "currency": "EUR",
        "total_price": "19.90",
        "financial_status": "pending",
        "cancelled_at": None,
        "created_at": shopify_time(created),
        "updated_at": shopify_time(created if updated is None else updated),
        "line_items": [shopify_item()],
    } | values


def shopify_fulfilment(id=1, order=7, lines=(1,), created=10, **values):
    fulfilment = {"id": id, "order_id": order, "status": "success", "created_at": shopify_time(created)}
    return fulfilment | {"line_items": [{"id": line, "quantity": 1} for line in lines]} | values


def shopify_refund(id=1, order=7, lines=(1,)):
    return {"id": id, "order_id": order, "refund_line_items": [{"line_item_id": each, "quantity": 1} for each in lines]}


def woo_item(id=1, sku="SOLV-5", **values):
    return {"id": id, "sku": sku, "name": f"Product {sku}", "price": 19.9, "quantity": 1} | values


def woo_order(id=7, status="processing", created=0, updated=None, paid=None, email="ann@example.com", **values):
    updated = created if updated is None else updated
    return {
        "id": id,
        "number": str(id),
        "status": status,
        "currency": "EUR",
        "total": "19.90",
        "billing": {"email": email, "first_name": "Ann", "last_name": "Lee"},
        "date_created_gmt": at(created),
        "date_modified_gmt": at(updated),
        "date_paid_gmt": at(paid),
        "date_completed_gmt": at(updated if status == "completed" else None),
        "line_items": [woo_item()],
    } | values
