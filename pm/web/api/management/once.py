"""An action that sends mail runs once for each Idempotency-Key, by the record that makes a form act once."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from flask import Response, abort, g, make_response, request
from pydantic import ValidationError
from werkzeug.exceptions import HTTPException

from pm.accounts import submissions
from pm.errors import UserError
from pm.web.api.callers import request_body
from pm.web.api.management.replies import conflict
from pm.web.api.problems import problem

HEADER = "Idempotency-Key"
KEY = {HEADER: "Up to 255 characters that you choose for this action, such as a UUID. A repeat does nothing again."}


def once(view: Callable[..., Any]) -> Callable[..., Response]:
    @wraps(view)
    def run(**arguments: Any) -> Response:
        if not 0 < len(given := request.headers.get(HEADER, "").strip()) <= 255:
            abort(400, f"This sends mail, so it needs the header {HEADER}, with up to 255 characters.")
        secret = f"token {g.caller.id} {given}"
        key, asked = submissions.key_of(secret), submissions.key_of(f"{request.full_path} {request_body().hex()}")
        if not submissions.begin(key, None):
            return _repeat(submissions.reply_to(key, secret), asked)
        try:
            response = make_response(view(**arguments))
        except (UserError, ValidationError, HTTPException):
            # A refusal has sent nothing, and frees the key. After any other failure, that is not known.
            submissions.finish(key, secret, None)
            raise
        submissions.finish(key, secret, {"asked": asked, "body": response.get_data(as_text=True)}, keeps_reply=True)
        return response

    return run


def _repeat(reply: dict[str, Any] | None, asked: str) -> Response:
    if reply is None:
        running = problem(409, "The first request with this key has not finished. Ask again in a moment.")
        running.headers["Retry-After"] = "1"
        return running
    if not reply:
        conflict("The first request with this key broke off, or takes long. Nothing was done again: read the result.")
    if reply["asked"] != asked:
        raise UserError("This key was used for another request. Choose a new one.", HEADER)
    return Response(reply["body"], mimetype="application/json")
