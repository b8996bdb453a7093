"""The success page's blocks: for a shop's server, and through the embed for a buyer's browser."""

import logging
from dataclasses import asdict, dataclass
from typing import Any

from flask import Response, abort, current_app, g, jsonify
from jwt import api_jws
from pydantic import Field
from sqlalchemy.exc import SQLAlchemyError

from pm.extensions.encryption import UnreadableSecret
from pm.intake.payloads import MAX_EVENTS, read_json
from pm.intake.platforms import PLATFORMS, open_order_in
from pm.orders.models import Order
from pm.orders.schema import OrderSnapshot, Reported
from pm.rendering.success_page import ShownBlock, blocks_for, orders_for
from pm.stores.embed_tokens import BadToken, token_source
from pm.stores.lookup import store_names_for
from pm.stores.models import Source, SourceKind
from pm.web.access import anyone, requires_secret
from pm.web.api.callers import any_source, request_body
from pm.web.api.operations import Body, Operation
from pm.web.api.problems import api_blueprint, problem

logger = logging.getLogger("pm.rendering")
blueprint = api_blueprint("success_blocks", "/api/v1")


class Checkout(Reported):
    orders: list[OrderSnapshot] = Field(max_length=MAX_EVENTS, description="Each a whole order, or only its id.")


class PackageCheckout(Reported):
    """A package signs its orders as it reports them, so that the page and the email go by the same facts."""

    payloads: list[dict[str, Any]] = Field(max_length=MAX_EVENTS)


@dataclass(frozen=True)
class SuccessBlocks:
    html: str
    blocks: list[ShownBlock]


@blueprint.post("/success-blocks")
@any_source
@Operation(
    takes=Body("The orders of one checkout.", Checkout),
    replies={200: Body("The blocks, joined and one by one. After a failure, none.", SuccessBlocks)},
    problems=(400, 401, 413, 422),
)
def post_success_blocks() -> Response:
    """Get the blocks for a checkout's success page.

    Nothing is stored and nothing is queued. An id that the source has not reported gives no block.
    """
    return _answer(_orders_in(read_json(request_body()), g.caller))


@blueprint.post("/embed")
@requires_secret(lambda: token_source(request_body().strip()))
@Operation(
    takes=Body("A JWT with `exp`, and `order` or `orders`, signed with the embed secret.", str, "text/plain"),
    replies={
        200: Body("The blocks. After a failure, none.", SuccessBlocks),
        202: Body("An order has not arrived yet. These are the blocks of the others.", SuccessBlocks),
    },
    problems=(400, 401, 413, 422),
)
def post_embed_token() -> Response:
    """Get the blocks for the orders in a token. The embed's script calls this."""
    # Read again, as any other body is: with its limits, and with numbers that keep their digits.
    claims = read_json(api_jws.decode(request_body().strip(), options={"verify_signature": False}))
    if (order := claims.get("order")) is not None:
        claims = {"orders": [order if isinstance(order, dict) else {"id": order}]}
    elif "payloads" in claims and g.caller.kind in PLATFORMS:
        found = (open_order_in(g.caller, payload) for payload in PackageCheckout.model_validate(claims).payloads)
        return _answer(orders_for(g.caller, list(filter(None, found))))
    elif "orders" not in claims:
        raise BadToken("Put the whole order, or its id, into the token's claim order.")
    orders = _orders_in(claims, g.caller)
    response = _answer(orders)
    response.status_code = 200 if all(orders) else 202
    return response


@blueprint.get("/embed.js")
@anyone
@Operation(replies={200: Body("The script.", str, "text/javascript")})
def get_embed_script() -> Response:
    """The embed's script, which puts the blocks after its own tag."""
    response = current_app.send_static_file("embed.js")
    response.headers["Cache-Control"] = "public, max-age=3600"
    return response


@blueprint.after_request
def _allow_any_origin(response: Response) -> Response:
    """No cookie counts here, so another site can read only what its own token or secret opens."""
    response.headers["Access-Control-Allow-Origin"] = "*"
    response.headers["X-Content-Type-Options"] = "nosniff"
    return response


@blueprint.errorhandler(BadToken)
def _refuse(error: BadToken) -> Response:
    return problem(401, str(error))


@blueprint.errorhandler(SQLAlchemyError)
@blueprint.errorhandler(UnreadableSecret)
@blueprint.errorhandler(Exception)
def _show_nothing(error: Exception) -> Response:
    """A buyer who has just paid must never see an error of ours."""
    logger.error("A success page got no blocks", exc_info=error)
    return jsonify(asdict(SuccessBlocks("", [])))


def _orders_in(payload: Any, source: Source) -> list[Order | None]:
    if isinstance(payload, dict) and isinstance(orders := payload.get("orders"), list) and orders[MAX_EVENTS:]:
        abort(413, f"The request has more orders than the limit of {MAX_EVENTS}.")
    # A platform's store that is not mapped falls back to the source's, as it does in its webhooks.
    stores = store_names_for(source) if source.kind == SourceKind.API else None
    return orders_for(source, Checkout.model_validate(payload, context={"stores": stores}).orders)


def _answer(orders: list[Order | None]) -> Response:
    blocks = blocks_for([order for order in orders if order])
    return jsonify(asdict(SuccessBlocks("\n".join(block.html for block in blocks), blocks)))
