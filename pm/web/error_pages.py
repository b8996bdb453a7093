"""Errors as pages that say what to do next."""

from flask import Flask, flash, make_response, redirect, render_template, request
from flask.typing import ResponseReturnValue
from flask_babel import force_locale
from flask_babel import gettext as _
from flask_wtf.csrf import CSRFError
from werkzeug.exceptions import HTTPException, UnprocessableEntity

from pm.documents.pdfs import MAX_DOCUMENT_BYTES, MEGABYTE
from pm.errors import UserError
from pm.extensions.database import db
from pm.rendering import links
from pm.web.access import visitor
from pm.web.api.problems import problem_for
from pm.web.forms import labelled_entries
from pm.web.forms.ids import is_admin_post
from pm.web.forms.keeping import find_work, posted_work
from pm.web.http.headers import is_from_program
from pm.web.localisation import browser_locale
from pm.web.navigation import back_url
from pm.web.public.frame import public_page


def init_error_pages(app: Flask) -> None:
    app.register_error_handler(HTTPException, _show_error)
    app.register_error_handler(UserError, _show_user_error)


def _show_error(error: HTTPException) -> ResponseReturnValue:
    if is_from_program(request):
        return problem_for(error)
    status = error.code or 500
    if status >= 500:
        # The database may be what failed, so the user is not looked up.
        with force_locale(browser_locale()):
            return _page(error, "bare.html"), status
    if status == 404 and request.path.startswith(links.PATH):  # a buyer's link that was cut after its token
        return public_page("buyer/refused.html", None, browser_locale(), status, state="broken")
    if status == 404 and (page := _work_on_deleted_item()):
        return page, status
    response = make_response(_page(error, "layout.html" if visitor() else "bare.html"), status)
    response.headers.extend((name, value) for name, value in error.get_headers() if name != "Content-Type")
    return response


def _work_on_deleted_item() -> str | None:
    work = posted_work() if is_admin_post() and visitor() else find_work(request.args.get("kept_form"))
    entries = labelled_entries(work) if work else []
    return render_template("kept_form.html", entries=entries, is_deleted=True) if entries else None


def _show_user_error(error: UserError) -> ResponseReturnValue:
    """Shows an error that no form has caught."""
    db.session.rollback()
    if request.method == "GET" or is_from_program(request) or not visitor():
        return _show_error(UnprocessableEntity(str(error)))
    flash(str(error), "danger")
    return redirect(back_url())


def _page(error: HTTPException, frame: str) -> str:
    heading, advice = _words(error)
    if "description" in vars(error) and not isinstance(error, CSRFError):
        advice = error.description or advice
    return render_template("error.html", frame=frame, heading=heading, advice=advice)


def _words(error: HTTPException) -> tuple[str, str]:
    if isinstance(error, CSRFError):
        return _("This form has expired"), _("Nothing was changed. Go back, reload the page and try again.")
    match error.code or 500:
        case 403:
            return _("You cannot open this page"), _("Ask an admin for a role that allows it.")
        case 404:
            return _("Page not found"), _("Check the address. The item may have been deleted.")
        case 413:
            limit = min(request.max_content_length or 0, MAX_DOCUMENT_BYTES) // MEGABYTE
            return _("That is too large"), _("Nothing was stored. Send at most %(limit)s MB at once.", limit=limit)
        case status if status >= 500:
            return _("Something went wrong"), _("Try again in a moment. The server's log has the cause.")
    return _("That did not work"), _("Go back, reload the page and try again.")
