from dataclasses import dataclass
from typing import Annotated

from flask import abort, g, jsonify
from flask.typing import ResponseReturnValue
from pydantic import Field, TypeAdapter
from sqlalchemy import select

from pm.extensions.database import db
from pm.intake.actions import receive_events
from pm.intake.events import EventResult
from pm.intake.notifications.refusals import noting_refusal
from pm.intake.payloads import MAX_EVENTS, read_json
from pm.orders.identity import stand_in_id
from pm.orders.models import Order
from pm.orders.schema import Event
from pm.outbox.history import log
from pm.stores.lookup import store_names_for
from pm.text import storable
from pm.web.api.callers import any_source, api_source, request_body
from pm.web.api.operations import Body, Operation
from pm.web.api.problems import api_blueprint

blueprint = api_blueprint("events", "/api/v1")

_EVENTS = TypeAdapter(list[Event])


@dataclass(frozen=True)
class EventResults:
    queued: int
    results: list[EventResult]


@blueprint.post("/events")
@api_source
@Operation(
    takes=Body("One event, or an array of them.", Event | Annotated[list[Event], Field(max_length=MAX_EVENTS)]),
    replies={202: Body("The events are committed.", EventResults)},
    problems=(400, 401, 413, 422, 503),
)
def post_events() -> ResponseReturnValue:
    """Report what has happened to orders.

    For a source of kind `api`. An array is taken whole or not at all, and a repeat changes nothing.
    """
    source = g.caller
    with noting_refusal(source):
        payload, context = read_json(request_body()), {"stores": store_names_for(source)}
        if not isinstance(payload, list):
            events = [Event.model_validate(payload, context=context)]
        elif len(payload) > MAX_EVENTS:
            abort(413, f"The request has more events than the limit of {MAX_EVENTS}.")
        else:
            events = _EVENTS.validate_python(payload, context=context)
    results = receive_events(source, events)
    return {"queued": sum(len(result.queued) for result in results), "results": list(map(vars, results))}, 202


@blueprint.get("/orders/<path:order_id>/emails")
@any_source
@Operation(
    parameters={"order_id": "The shop's own id of the order, or the number of one that was loaded without an id."},
    replies={200: Body("Oldest first.", list[log.LogEntry])},
    problems=(401, 404, 503),
)
def order_emails(order_id: str) -> ResponseReturnValue:
    """List the emails of one of the source's orders."""
    orders, given = select(Order.id).filter_by(source_id=g.caller.id), storable(order_id)
    found = (db.session.scalar(orders.filter_by(external_id=each)) for each in (given, stand_in_id(given)))
    order = next(filter(None, found), None)
    if order is None:
        abort(404, "This source has reported no order with that id.")
    return jsonify(list(log.entries(Order.id == order)))
