"""Shopify's GraphQL Admin API on loopback. It runs each query against plain dicts, so it gives only what was asked."""

import json

from graphql import parse
from graphql.utilities import value_from_ast_untyped
from werkzeug import Response

from tests.support.shop_apis import ShopApi
from tests.support.shops import at

APP = {"client_id": "the-app", "client_secret": "its-secret"}
PERMANENT = {"access_token": "shpat_permanent"}
CONNECTIONS = {"orders", "products", "lineItems", "fulfillmentLineItems", "variants", "collections"}


def moment(seconds):
    return at(seconds, "%Y-%m-%dT%H:%M:%SZ")


def money(amount="19.90", paid=None):
    return {"shopMoney": {"amount": amount}, "presentmentMoney": {"amount": paid or amount}}


def line_node(id=1, sku="SOLV-5", **values):
    line = {"id": f"gid://shopify/LineItem/{id}", "sku": sku, "name": f"Product {sku}", "quantity": 1}
    return line | {"currentQuantity": 1, "originalUnitPriceSet": money(), "product": {"legacyResourceId": "5"}} | values


def fulfilment_node(id=1, lines=(1,), created=10, **values):
    times = dict.fromkeys(("createdAt", "updatedAt"), moment(created))
    shipped = [{"quantity": 1, "lineItem": line_node(line)} for line in lines]
    return {"legacyResourceId": str(id), "status": "SUCCESS", "fulfillmentLineItems": shipped} | times | values


def order_node(id=7, created=0, updated=None, paid=None, fulfillments=(), **values):
    payment = {"kind": "SALE", "status": "SUCCESS", "processedAt": moment(paid)}
    return {
        "legacyResourceId": str(id),
        "name": f"#{id}",
        "email": "ann@example.com",
        "billingAddress": {"firstName": "Ann", "lastName": "Lee", "countryCodeV2": "DE"},
        "currencyCode": "EUR",
        "presentmentCurrencyCode": "EUR",
        "totalPriceSet": money(),
        "createdAt": moment(created),
        "processedAt": moment(created),
        "updatedAt": moment(created if updated is None else updated),
        "displayFinancialStatus": "PENDING" if paid is None else "PAID",
        "transactions": [] if paid is None else [payment],
        "lineItems": [line_node()],
        "fulfillments": list(fulfillments),
        "fulfillmentsCount": {"count": len(fulfillments)},
    } | values


def graphql_error(code, message="No", **members):
    return Response(json.dumps({"errors": [{"message": message, "extensions": {"code": code}}]} | members))


class Shopify(ShopApi):
    """`denied` holds the fields that the app may not read. `broken` holds the orders whose lines fail."""

    kind, credentials = "shopify", APP

    def __init__(self):
        super().__init__()
        self.orders, self.products, self.denied = [], [], set()
        self.grants, self.tokens, self.deepest_page = 0, set(PERMANENT.values()), 25_000

    def admits(self, request):
        return request.path == "/admin/oauth/access_token" or request.headers["X-Shopify-Access-Token"] in self.tokens

    def reply(self, request):
        if request.path == "/admin/oauth/access_token":
            if request.json != APP | {"grant_type": "client_credentials"}:
                return Response(json.dumps({"error": "shop_not_permitted"}), 400)
            self.grants += 1
            self.tokens.add(token := f"granted-{self.grants}")
            return Response(json.dumps({"access_token": token, "expires_in": 86399}))
        assert request.path == "/admin/api/2026-10/graphql.json"
        errors, root = [], {"shop": {"myshopifyDomain": "a.example"}}
        query = parse(request.json["query"]).definitions[0]
        data = self._selected(root, query, request.json["variables"], [], errors)
        return Response(json.dumps({"data": data} | ({"errors": errors} if errors else {})))

    def _selected(self, value, field, variables, path, errors):
        if value is None or not field.selection_set:
            return value
        if isinstance(value, list):
            return [self._selected(each, field, variables, [*path, n], errors) for n, each in enumerate(value)]
        found = {}
        for part in field.selection_set.selections:
            name = part.name.value
            is_broken = name == "lineItems" and int(value["legacyResourceId"]) in self.broken
            if name in self.denied or is_broken:
                code = "INTERNAL_SERVER_ERROR" if is_broken else "ACCESS_DENIED"
                errors.append({"message": f"Not {name}.", "path": [*path, name], "extensions": {"code": code}})
                found[name] = None
                continue
            arguments = {
                each.name.value: value_from_ast_untyped(each.value, variables) for each in part.arguments or ()
            }
            found[name] = self._selected(self._field(value, name, **arguments), part, variables, [*path, name], errors)
        return found

    def _field(self, owner, name, id=None, first=None, after=None, query=None, **_):
        if id:
            fulfilments = [each for order in self.orders for each in order["fulfillments"]]
            rows = {"order": self.orders, "product": self.products, "fulfillment": fulfilments}[name]
            return next((row for row in rows if id == f"gid://shopify/{name.title()}/{row['legacyResourceId']}"), None)
        if name not in CONNECTIONS:
            return (owner.get(name) or [])[:first] if first else owner.get(name)
        if name in ("orders", "products"):
            since = query.removeprefix("updated_at:>=").strip("'") if query else ""
            rows = [row for row in getattr(self, name) if row["updatedAt"] >= since]
            keyed = sorted((f"{row['updatedAt']} {row['legacyResourceId']:0>20}", row) for row in rows)
        else:
            keyed = [(f"{n:06}", row) for n, row in enumerate(owner.get(name, []))]
        rest = [pair for pair in keyed if pair[0] > (after or "")]
        assert len(keyed) - len(rest) < self.deepest_page
        page = rest[:first]
        info = {"hasNextPage": len(rest) > first, "endCursor": page[-1][0] if page else None}
        return {"pageInfo": info, "nodes": [row for _, row in page]}
