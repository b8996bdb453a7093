"""The question before an action. If what it showed is no longer true when the answer comes, it is asked again."""

import hashlib
from datetime import datetime
from typing import Any, NoReturn

from flask import abort, flash, g, make_response, render_template, request
from flask_babel import gettext as _
from pydantic import TypeAdapter, ValidationError

from pm import clock
from pm.errors import UserError
from pm.orders.schema import Moment
from pm.web.navigation import back_url

_OF_THE_QUESTION = ("csrf_token", "form_id", "back", "confirmed", "shown")


def is_confirmed() -> bool:
    return request.method == "POST" and bool(request.form.get("confirmed"))


def is_agreed(*facts: object, count: int = 0) -> bool:
    """Whether the user has confirmed these facts, for at least `count` rows. The page posts `g.shown` as `shown`.

    Fewer rows need no new question, since waiting emails leave all the time, and the action reports what it left.
    """
    digest = hashlib.sha256(repr(facts).encode()).hexdigest()[:16]
    g.shown = f"{digest}:{count}"
    if not is_confirmed():
        return False
    shown_digest, _colon, shown_count = request.form.get("shown", g.shown).partition(":")
    if shown_digest == digest and shown_count.isdecimal() and count <= int(shown_count[:18]):
        return True
    flash(_("Something has changed since you were asked, so nothing was done. Check this again."), "warning")
    return False


def confirm(question: str, consequence: str, button: str, back: str, waiting: int = 0, **more: Any) -> None:
    """Returns only once the user has agreed to this very consequence, and to `waiting` cancellations."""
    if not is_agreed(consequence, more, count=waiting):
        show_question(question, consequence, button, back, waiting=waiting, **more)


def show_question(
    question: str, consequence: str, button: str, back: str, page: str = "confirm.html", **more: Any
) -> NoReturn:
    """Ends the request with the page that asks. Its answer posts the same fields to the same address."""
    fields = [(name, value) for name, value in request.form.items(multi=True) if name not in _OF_THE_QUESTION]
    words = {"question": question, "consequence": consequence, "button": button, "danger": True, "fields": fields}
    abort(make_response(render_template(page, back=back_url(back), **words | more)))


def asked_at() -> datetime:
    """When the question was first shown. The answer holds for the emails as they stood then."""
    try:
        return TypeAdapter[datetime](Moment).validate_python(request.form.get("asked_at") or clock.now())
    except ValidationError:
        raise UserError(_("Nothing was changed. Go back, reload the page and try again.")) from None
