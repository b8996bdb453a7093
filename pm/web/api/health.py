"""For load balancers and Prometheus."""

import hmac
import logging

from flask import Response, request
from prometheus_client.exposition import choose_encoder
from sqlalchemy import select
from sqlalchemy.exc import DBAPIError
from werkzeug.exceptions import NotFound, ServiceUnavailable

from pm.environment import environment
from pm.errors import UserError
from pm.extensions.database import db
from pm.extensions.encryption import fingerprint
from pm.extensions.schema import require_current_schema
from pm.health.metrics import Metrics
from pm.health.storage import require_room, require_writable
from pm.web.access import anyone, requires_secret
from pm.web.api.callers import bearer_token, refuse_token
from pm.web.api.operations import Body, Operation
from pm.web.api.problems import RETRY_AFTER_SECONDS, api_blueprint

logger = logging.getLogger("pm.intake")
blueprint = api_blueprint("health")


@blueprint.get("/healthz")
@anyone
@Operation(replies={200: Body("It can.", dict[str, str])}, problems=(503,))
def healthz() -> dict[str, str]:
    """Ask whether the web process can reach the database."""
    db.session.execute(select(1))
    return {"status": "ok"}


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
        refuse_token("Send PM_METRICS_TOKEN in the header Authorization: Bearer TOKEN.")


@blueprint.get("/metrics")
@requires_secret(_check_metrics_token)
def metrics() -> Response:
    encode, content_type = choose_encoder(request.headers.get("Accept", ""))
    return Response(encode(Metrics()), content_type=content_type)
