"""Delivery reports. Whatever comes with the secret gets a 200, since relays drop a webhook that keeps failing."""

from dataclasses import asdict
from typing import Any

from flask import Response, request
from sqlalchemy.exc import SQLAlchemyError
from werkzeug.exceptions import Unauthorized

from pm.feedback.actions import Taken, take_reports
from pm.feedback.messages import read_message
from pm.feedback.reading import TooManyEvents, read_webhook
from pm.feedback.relays import RELAYS
from pm.stores.report_secret import is_report_secret
from pm.web.access import requires_secret
from pm.web.api.callers import bearer_token, request_body
from pm.web.api.operations import Body, Operation
from pm.web.api.problems import api_blueprint, problem, unavailable

blueprint = api_blueprint("feedback", "/api/v1/feedback")
blueprint.register_error_handler(TooManyEvents, lambda error: problem(413, str(error)))


@blueprint.errorhandler(SQLAlchemyError)
def _ask_to_retry(error: SQLAlchemyError) -> Response:
    relay = RELAYS.get((request.view_args or {})["kind"])
    return unavailable(error, relay.RETRY_STATUS if relay else 503)


@blueprint.after_request
def _challenge(response: Response) -> Response:
    """SNS sends the password only after this challenge. It is written out, since a realm must be in quotes."""
    if response.status_code == 401:
        response.headers["WWW-Authenticate"] = 'Basic realm="Delivery reports"'
    return response


def _check_secret() -> None:
    request_body()
    basic = request.authorization
    if not is_report_secret(bearer_token() or (basic and basic.password) or ""):
        raise Unauthorized("Send the secret for delivery reports as a bearer token, or as the password of Basic auth.")


@blueprint.post(f"/<any({', '.join(RELAYS)}, message):kind>", strict_slashes=False)
@requires_secret(_check_secret)
@Operation(
    parameters={"kind": "The relay that sends the report, or `message` for a bounce or complaint as a raw email."},
    takes=Body("As the relay sends it: one event, or an array of them.", dict[str, Any] | list[dict[str, Any]]),
    replies={
        200: Body("The reports are committed, also if they concern no email of ours or could not be read.", Taken),
        429: Body("For Brevo, in the place of 503."),
    },
    problems=(401, 404, 413, 503),
)
def delivery_reports(kind: str) -> dict[str, Any]:
    """Take a relay's delivery reports.

    Send the secret for delivery reports as a bearer token, or as the password of Basic auth.
    """
    body = request_body()
    return asdict(take_reports(kind, read_webhook(RELAYS[kind], body) if kind in RELAYS else read_message(body)))
