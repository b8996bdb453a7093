"""The platforms' webhooks. Whatever is rightly signed gets a 200, since shops drop a hook that keeps failing."""

import logging
from dataclasses import asdict, dataclass
from typing import Any

from flask import abort, g, request

from pm.intake.actions import note_wrong_secret, receive_ping, receive_webhook
from pm.intake.notifications.models import NotificationOutcome
from pm.intake.platforms import PLATFORMS, is_signed, magento, shopify, woocommerce
from pm.stores.lookup import sources_by_code
from pm.stores.models import Source, SourceKind
from pm.web.access import requires_secret
from pm.web.api.callers import request_body
from pm.web.api.operations import Body, Operation
from pm.web.api.problems import api_blueprint

logger = logging.getLogger("pm.intake")

blueprint = api_blueprint("hooks", "/hooks")


@dataclass(frozen=True)
class Delivered:
    outcome: NotificationOutcome
    queued: list[str]  # rule codes


_REPLIES = {200: Body("The delivery is committed, also if it was ignored or could not be read.", Delivered)}
_PROBLEMS = (401, 404, 413, 503)


def _signing_source() -> Source:
    """WooCommerce does not sign its ping, which carries no order."""
    body, code = request_body(), (request.view_args or {})["code"]
    source = sources_by_code().get(code)
    if not (source and source.kind in PLATFORMS and (_is_ping(source) or is_signed(source, request.headers, body))):
        logger.warning("A delivery for the source %r was refused, since its signature is wrong", code[:64])
        # Every platform sends its header, so a request without it is not the shop's.
        if source and source.kind in PLATFORMS and PLATFORMS[source.kind].SIGNATURE_HEADER in request.headers:
            note_wrong_secret(source)
        abort(401, "Sign the body with the secret of this source, in the way of its platform.")
    return source


# WooCommerce counts a redirect as a success and does not follow it, so a trailing slash must not cause one.
@blueprint.post("/<code>", strict_slashes=False)
@requires_secret(_signing_source)
@Operation(
    parameters={
        "code": "The source's code.",
        shopify.SIGNATURE_HEADER: "Shopify: the HMAC-SHA256 of the body, in base64.",
        shopify.TOPIC_HEADER: f"Shopify: one of {', '.join(shopify.TOPICS)}. Others are ignored.",
        woocommerce.SIGNATURE_HEADER: "WooCommerce: the HMAC-SHA256 of the body, in base64.",
        woocommerce.TOPIC_HEADER: f"WooCommerce: one of {', '.join(woocommerce.TOPICS)}. Others are ignored.",
    },
    takes=Body("As the platform sends it.", dict[str, Any]),
    replies=_REPLIES,
    problems=_PROBLEMS,
)
def webhook(code: str) -> dict[str, Any]:
    """Take a webhook of Shopify or WooCommerce."""
    return asdict(_receive(g.caller, ""))


@blueprint.post("/<code>/<entity>", strict_slashes=False)
@requires_secret(_signing_source)
@Operation(
    parameters={
        "code": "The source's code.",
        "entity": f"One of {', '.join(magento.TOPICS)}.",
        magento.SIGNATURE_HEADER: "The HMAC-SHA256 of the body, in hex.",
    },
    takes=Body("The entity in its REST shape, bare or under `data`.", dict[str, Any]),
    replies=_REPLIES,
    problems=_PROBLEMS,
)
def magento_entity(code: str, entity: str) -> dict[str, Any]:
    """Take an order, an invoice, a shipment or a credit memo of Magento."""
    return asdict(_receive(g.caller, entity))


def _is_ping(source: Source) -> bool:
    return source.kind == SourceKind.WOOCOMMERCE and woocommerce.is_ping(request_body())


def _receive(source: Source, entity: str) -> Delivered:
    if _is_ping(source):
        receive_ping(source)
        return Delivered(NotificationOutcome.TEST, [])
    return Delivered(*receive_webhook(source, PLATFORMS[source.kind].meta(request.headers, entity), request_body()))
