"""A form acts once. A double click or a reload gets the reply to the first request, and the view does not run again."""

import hashlib
import json
import time
from typing import Any

from flask import Response, abort, flash, has_request_context, request, session
from flask_babel import gettext as _
from sqlalchemy import event
from werkzeug.datastructures import FileStorage

from pm.accounts import submissions
from pm.extensions.database import db
from pm.web.forms.ids import is_admin_post

_KEY, _ACTED = "pm.submission", "pm.acted"  # in the request's environ


def has_acted() -> bool:
    """Whether the view has committed anything. Every action does, if only its entry in the audit trail."""
    return bool(request.environ.get(_ACTED))


@event.listens_for(db.session, "after_commit")
def _note_commit(_session: object) -> None:
    if has_request_context() and _KEY in request.environ:
        request.environ[_ACTED] = True


def run_or_repeat() -> Response | None:
    if not is_admin_post() or not (form_id := request.form.get("form_id")):
        return None
    # The same form with other input, or sent by another of its buttons, is a new submission.
    files = [(name, file.filename, _digest(file)) for name, file in request.files.items(multi=True) if file]
    key = submissions.key_of(json.dumps([request.full_path, sorted(request.form.lists()), files]))
    # Saves of one thing take turns, so that the later one notices the earlier.
    edits = request.path if request.form.get("seen") else None
    while not submissions.begin(key, edits):
        if (reply := submissions.reply_to(key, form_id)) is not None:
            return _repeat(reply)
        time.sleep(0.1)
    request.environ[_KEY] = key
    return None


def _repeat(reply: dict[str, Any]) -> Response:
    if not reply:
        abort(409, _("This form was sent before, so nothing was done again. Open its page to see the result."))
    # A browser drops the first reply of a double click, and with it the cookie that holds the messages.
    for tone, message in reply["messages"]:
        if (tone, message) not in session.get("_flashes", ()):
            flash(message, tone)
    return Response(reply["body"], reply["status"], reply["headers"])


def remember_reply(response: Response) -> Response:
    if key := request.environ.pop(_KEY, None):
        reply = None
        # A request that changed nothing may run again, and so may a download.
        if has_acted() and "Content-Disposition" not in response.headers:
            reply = {
                "body": response.get_data(as_text=True),
                "status": response.status_code,
                "headers": list(response.headers),
                "messages": [(tone, str(message)) for tone, message in session.get("_flashes", ())],
            }
        submissions.finish(key, request.form["form_id"], reply)
    return response


def _digest(file: FileStorage) -> str:
    digest: str = hashlib.file_digest(file.stream, "sha256").hexdigest()  # type: ignore[call-overload]
    file.seek(0)
    return digest
