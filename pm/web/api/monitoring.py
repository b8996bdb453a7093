"""For load balancers and Prometheus."""

import hmac
import logging

from flask import Blueprint, Response, request
from prometheus_client.exposition import choose_encoder
from sqlalchemy.exc import DBAPIError
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import NotFound, ServiceUnavailable, Unauthorized

from pm.environment import environment
from pm.errors import UserError
from pm.extensions.encryption import fingerprint
from pm.extensions.schema import require_current_schema
from pm.health.metrics import Metrics
from pm.health.storage import require_room, require_writable
from pm.web.access import anyone, requires_secret
from pm.web.api.callers import bearer_token
from pm.web.api.problems import RETRY_AFTER_SECONDS, answer_with_problems

logger = logging.getLogger("pm.intake")
blueprint = Blueprint("monitoring", __name__)
answer_with_problems(blueprint)


@blueprint.get("/readyz")
@anyone
def readyz() -> dict[str, str]:
    """Redis and the mail server are left out: orders must be taken in while those are down."""
    try:
        require_room()
        require_current_schema()
        require_writable()
    except UserError as error:
        cause = str(error)
    except DBAPIError as error:  # its message names the host and the user, and anyone may ask here
        logger.error("The database cannot be used: %s", str(error.orig).partition("\n")[0])
        cause = "The database cannot be reached or read. The log and “pm doctor” say why."
    else:
        return {"status": "ok"}
    raise ServiceUnavailable(cause, retry_after=RETRY_AFTER_SECONDS)


def _check_metrics_token() -> None:
    if not (token := environment().metrics_token):
        raise NotFound("Set PM_METRICS_TOKEN to turn metrics on.")
    if not hmac.compare_digest(fingerprint(bearer_token()), fingerprint(token)):
        message = "Send PM_METRICS_TOKEN in the header Authorization: Bearer TOKEN."
        raise Unauthorized(message, www_authenticate=WWWAuthenticate("bearer"))


@blueprint.get("/metrics")
@requires_secret(_check_metrics_token)
def metrics() -> Response:
    encode, content_type = choose_encoder(request.headers.get("Accept", ""))
    return Response(encode(Metrics()), content_type=content_type)
