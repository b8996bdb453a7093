"""What our packages in Magento and WooCommerce call."""

from dataclasses import asdict, dataclass
from typing import Any

from flask import g
from flask_babel import force_locale

from pm.intake.packages import actions
from pm.intake.packages.schema import Batch, PackageState, Rows
from pm.intake.packages.transfers import OpenRequest
from pm.intake.payloads import read_json
from pm.privacy.actions import erase_for_source
from pm.reports.order_emails import OrderEmails, order_emails
from pm.web.api.callers import package_source, request_body
from pm.web.api.hooks import Delivered
from pm.web.api.operations import Body, Operation
from pm.web.api.problems import api_blueprint
from pm.web.http.proxies import public_url
from pm.web.localisation import browser_locale

blueprint = api_blueprint("packages", "/api/v1/package")

_PROBLEMS = (400, 401, 413, 422, 503)


@dataclass(frozen=True)
class RowResults:
    results: list[Delivered]


@dataclass(frozen=True)
class ConnectedSource:
    code: str
    name: str
    url: str


@dataclass(frozen=True)
class OpenRequests:
    requests: list[OpenRequest]


@dataclass(frozen=True)
class HeartbeatReply(OpenRequests):
    source: ConnectedSource


@blueprint.post("/rows")
@package_source
@Operation(
    takes=Body("Changes in the shop, oldest first.", Rows),
    replies={200: Body("All are committed, also those that were ignored or could not be read.", RowResults)},
    problems=_PROBLEMS,
)
def post_package_rows() -> dict[str, Any]:
    """Take the changes that a package has queued in the shop."""
    rows = Rows.model_validate(read_json(request_body())).rows
    return asdict(RowResults([Delivered(*each) for each in actions.receive_rows(g.caller, rows, erase_for_source)]))


@blueprint.post("/heartbeat")
@package_source
@Operation(
    takes=Body("How the package stands.", PackageState),
    replies={200: Body("The source, and what we ask the package to send.", HeartbeatReply)},
    problems=_PROBLEMS,
)
def post_package_heartbeat() -> dict[str, Any]:
    """Note that a package is alive."""
    source = g.caller
    requests = actions.receive_heartbeat(source, PackageState.model_validate(read_json(request_body()) or {}))
    url = f"{public_url()}/sources/{source.id}"
    return asdict(HeartbeatReply(requests, ConnectedSource(source.code, source.name, url)))


@blueprint.post("/batches")
@package_source
@Operation(
    takes=Body("The orders or products that follow a request's cursor.", Batch),
    replies={200: Body("The requests that are still open, with their cursors.", OpenRequests)},
    problems=_PROBLEMS,
)
def post_package_batch() -> dict[str, Any]:
    """Load past orders or products. Nothing is sent for them."""
    return asdict(OpenRequests(actions.receive_batch(g.caller, Batch.model_validate(read_json(request_body())))))


@blueprint.get("/orders/<order_id>/emails")
@package_source
@Operation(
    parameters={"order_id": "The shop's own id.", "Accept-Language": "The language of the labels and reasons."},
    replies={200: Body("`url` is null if the order has not arrived.", OrderEmails)},
    problems=(401, 404, 503),
)
def get_package_order_emails(order_id: str) -> dict[str, Any]:
    """List an order's emails, for its page in the shop's admin."""
    with force_locale(browser_locale()):
        return asdict(order_emails(g.caller, order_id, public_url()))
