"""For load balancers and Prometheus."""

import hmac

from flask import Blueprint, Response, request
from prometheus_client.exposition import choose_encoder
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import NotFound, ServiceUnavailable, Unauthorized

from pm.environment import environment
from pm.errors import Mistake
from pm.extensions.encryption import fingerprint
from pm.extensions.schema import require_current_schema
from pm.upkeep.health.metrics import Metrics
from pm.web.api.problems import RETRY_AFTER_SECONDS, answer_with_problems

blueprint = Blueprint("monitoring", __name__)
answer_with_problems(blueprint)


@blueprint.get("/readyz")
def readyz() -> dict[str, str]:
    """Redis and the mail server are left out: orders must be taken in while those are down."""
    try:
        require_current_schema()
    except Mistake as mistake:
        raise ServiceUnavailable(str(mistake), retry_after=RETRY_AFTER_SECONDS) from None
    return {"status": "ok"}


@blueprint.get("/metrics")
def metrics() -> Response:
    if not (token := environment().metrics_token):
        raise NotFound("Set PM_METRICS_TOKEN to turn metrics on.")
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not hmac.compare_digest(fingerprint(given.strip()), fingerprint(token)):
        message = "Send PM_METRICS_TOKEN in the header Authorization: Bearer TOKEN."
        raise Unauthorized(message, www_authenticate=WWWAuthenticate("bearer"))
    encode, content_type = choose_encoder(request.headers.get("Accept", ""))
    return Response(encode(Metrics()), content_type=content_type)
