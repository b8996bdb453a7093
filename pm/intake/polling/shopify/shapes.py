"""Turns an order of the GraphQL API into its webhook. What no webhook of an order tells goes under `polled`."""

from collections.abc import Sequence
from typing import Any

from pm.intake.polling.shopify.graphql import value_at

Json = dict[str, Any]

_ONCE_PAID = ("PAID", "PARTIALLY_REFUNDED", "REFUNDED")
_ORDER = {
    "id": "legacyResourceId",
    "name": "name",
    "email": "email",
    "phone": "phone",
    "customer_locale": "customerLocale",
    "buyer_accepts_marketing": "customerAcceptsMarketing",
    "source_name": "sourceName",
    "currency": "currencyCode",
    "total_price": "totalPriceSet.shopMoney.amount",
    "created_at": "createdAt",
    "processed_at": "processedAt",
    "updated_at": "updatedAt",
    "cancelled_at": "cancelledAt",
}
_ADDRESS = {
    **{name: name for name in ("company", "address1", "address2", "zip", "city", "phone")},
    "first_name": "firstName",
    "last_name": "lastName",
    "province_code": "provinceCode",
    "country_code": "countryCodeV2",
}
_LINE = {
    **{name: name for name in ("sku", "name", "vendor", "quantity")},
    "current_quantity": "currentQuantity",
    "price": "originalUnitPriceSet.shopMoney.amount",
    "product_id": "product.legacyResourceId",
    "sales_line_item_group_id": "lineItemGroup.id",
}
_BUNDLE = {"id": "lineItemGroup.id", "variant_sku": "lineItemGroup.variantSku"}
_FULFILMENT = {"id": "legacyResourceId", "created_at": "createdAt", "updated_at": "updatedAt"}


def as_webhook(order: Json, lines: list[Any], fulfilments: Sequence[tuple[Json, list[Any]]], shop: str | None) -> Json:
    currency = order.get("presentmentCurrencyCode")
    refunded = value_at(order, "totalRefundedSet", "presentmentMoney", "amount")
    return _renamed(order, _ORDER) | {
        "financial_status": str(order.get("displayFinancialStatus")).lower(),
        "total_price_set": _prices(order.get("totalPriceSet"), currency),
        "billing_address": _renamed(order.get("billingAddress"), _ADDRESS),
        "shipping_address": _renamed(order.get("shippingAddress"), _ADDRESS),
        "note_attributes": _attributes(order),
        "line_items": [_line(line, currency) for line in lines],
        "line_item_groups": [_renamed(line, _BUNDLE) for line in lines if value_at(line, "lineItemGroup")],
        "refunds": [{"transactions": [{"amount": refunded}]}],
        "polled": {
            "shop_domain": shop,
            "paid_at": _paid_at(order),
            "fulfillments": [_fulfilment(order, *each) for each in fulfilments],
        },
    }


def _line(line: Any, currency: str | None) -> Json:
    return _renamed(line, _LINE) | {
        "id": _number_in(value_at(line, "id")),
        "price_set": _prices(value_at(line, "originalUnitPriceSet"), currency),
        "properties": _attributes(line),
    }


def _fulfilment(order: Json, fulfilment: Json, lines: list[Any]) -> Json:
    tracking = fulfilment.get("trackingInfo") or []
    return _renamed(fulfilment, _FULFILMENT) | {
        "order_id": order.get("legacyResourceId"),
        "status": str(fulfilment.get("status")).lower(),
        "line_items": [
            {"id": _number_in(value_at(line, "lineItem", "id")), "quantity": value_at(line, "quantity")}
            for line in lines
        ],
        "tracking_company": next((value_at(each, "company") for each in tracking), None),
        "tracking_numbers": [value_at(each, "number") for each in tracking],
        "tracking_urls": [value_at(each, "url") for each in tracking],
    }


def _paid_at(order: Json) -> Any:
    """The time of the last payment. An order that cost nothing has none, and is paid when it is placed."""
    if order.get("displayFinancialStatus") not in _ONCE_PAID:
        return None
    times = [
        str(each["processedAt"])
        for each in order.get("transactions") or ()
        if value_at(each, "processedAt") and each.get("kind") in ("SALE", "CAPTURE") and each.get("status") == "SUCCESS"
    ]
    return max(times, default=order.get("processedAt") or order.get("createdAt"))


def _renamed(node: Any, paths: dict[str, str]) -> Json:
    return {name: value_at(node, *path.split(".")) for name, path in paths.items()}


def _prices(money: Any, currency: str | None) -> Json:
    return {"presentment_money": {"amount": value_at(money, "presentmentMoney", "amount"), "currency_code": currency}}


def _attributes(node: Any) -> list[Json]:
    return [_renamed(each, {"name": "key", "value": "value"}) for each in value_at(node, "customAttributes") or ()]


def _number_in(gid: Any) -> str | None:
    """A line has only a GID, which ends in the id that webhooks give it."""
    return str(gid).rpartition("/")[2] if gid else None
