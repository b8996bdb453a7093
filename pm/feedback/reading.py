"""Reads a request's body into reports. One malformed event costs no other of its batch."""

import json
from dataclasses import dataclass, field
from typing import NamedTuple

from pydantic import ValidationError

from pm.errors import UserError
from pm.feedback.relays import Relay
from pm.feedback.relays.common import Confirmation
from pm.outbox.delivery.report import Report

MAX_EVENTS = 10_000  # SendGrid's largest batch, of 768 KB, has about 3,000


class TooManyEvents(UserError):
    pass


class Unreadable(NamedTuple):
    error: str  # names fields, and never their values
    body: str


@dataclass
class Contents:
    reports: list[Report] = field(default_factory=list)
    unreadable: list[Unreadable] = field(default_factory=list)
    confirmation_url: str | None = None


def read_webhook(relay: Relay, body: bytes) -> Contents:
    text = body.decode("utf-8-sig", errors="replace")  # a server's words may be in any encoding
    try:
        parsed = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return Contents(unreadable=[Unreadable("The body is not valid JSON.", text)])
    events, contents = parsed if isinstance(parsed, list) else [parsed], Contents()
    if len(events) > MAX_EVENTS:
        raise TooManyEvents(f"Send at most {MAX_EVENTS:,} events in one request.")
    for event in events:
        try:
            for each in relay.read(event):
                if isinstance(each, Confirmation):
                    contents.confirmation_url = each.url
                elif each.recipient:
                    contents.reports.append(each)
                else:
                    contents.unreadable.append(
                        Unreadable("It names no recipient.", json.dumps(event, ensure_ascii=False))
                    )
        except ValidationError as error:
            contents.unreadable.append(Unreadable(_first_problem(error), json.dumps(event, ensure_ascii=False)))
    return contents


def _first_problem(error: ValidationError) -> str:
    first = error.errors(include_input=False)[0]
    message = "Input should be an object" if first["type"] == "model_type" else first["msg"]
    return f"{'.'.join(map(str, first['loc'])) or 'The event'}: {message}."
