"""The platforms' webhooks. Whatever is rightly signed gets a 200, since shops drop a hook that keeps failing."""

import logging

from flask import Blueprint, abort, request

from pm.extensions.database import db
from pm.intake.deliveries.receiving import note_ping, receive
from pm.intake.platforms import PLATFORMS, is_signed, woocommerce
from pm.stores.directory import sources_by_code
from pm.stores.models import SourceKind
from pm.web.api.callers import request_body
from pm.web.api.problems import answer_with_problems

logger = logging.getLogger("pm.intake")

blueprint = Blueprint("hooks", __name__, url_prefix="/hooks")
answer_with_problems(blueprint)


# WooCommerce counts a redirect as a success and does not follow it, so a trailing slash must not cause one.
@blueprint.post("/<code>", strict_slashes=False)
@blueprint.post("/<code>/<entity>", strict_slashes=False)
def deliver(code: str, entity: str = "") -> dict[str, object]:
    body = request_body()
    source = sources_by_code().get(code)
    if source and source.kind == SourceKind.WOOCOMMERCE and woocommerce.is_ping(body):
        note_ping(source)
        db.session.commit()
        return {"outcome": "test", "queued": []}
    if not (source and source.kind in PLATFORMS and is_signed(source, request.headers, body)):
        logger.warning(
            "A delivery for the source %r was refused: it is not signed with that source's secret", code[:64]
        )
        abort(401, "Sign the body with the secret of this source, in the way of its platform.")
    delivery = receive(source, PLATFORMS[source.kind].envelope(request.headers, entity), body)
    reply: dict[str, object] = {"outcome": delivery.outcome, "queued": delivery.queued or []}
    db.session.commit()
    return reply
