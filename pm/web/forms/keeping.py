"""Keeps what was typed and uploaded while a form cannot be saved.

It is kept for the user whom the form's id names, and only they can open it. Opening it saves nothing: they get the
form again, with a new CSRF token, and must press its button.
"""

from base64 import b64decode, b64encode
from dataclasses import dataclass
from io import BytesIO
from typing import Any

from flask import Response, flash, redirect, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_wtf.csrf import CSRFError
from werkzeug.datastructures import FileStorage, ImmutableMultiDict

from pm.accounts import submissions
from pm.accounts.models import User
from pm.documents.pdfs import MEGABYTE
from pm.extensions.database import db
from pm.web.access import csrf, signed_in_user, visitor
from pm.web.forms.acting_once import has_acted
from pm.web.forms.ids import is_admin_post, new_form_id, owner_of
from pm.web.http.bodies import receive_body

MAX_KEPT_BYTES = 40 * MEGABYTE

# The names of all password fields, which `Form` adds. Without "confirmed", a question is asked again.
NEVER_KEPT = {"csrf_token", "form_id", "kept_form", "kept_files", "confirmed"}


@dataclass(frozen=True)
class Work:
    form_id: str
    address: str  # to which it was posted
    has_page: bool  # whether that address also shows the form
    fields: list[tuple[str, str]]
    files: list[tuple[str, str, str]]  # the field, the file's name, and its content in Base64

    @property
    def form_name(self) -> str | None:
        return dict(self.fields).get("form_name")

    @property
    def file_names(self) -> list[str]:
        return [file_name for _field, file_name, _content in self.files]


def posted_work(form_id: str = "", file_fields: list[str] | None = None) -> Work:
    """With `file_fields`, it holds only those files and nothing typed."""
    typed = request.form.items(multi=True) if file_fields is None else ()
    fields = [(name, value) for name, value in typed if name not in NEVER_KEPT]
    files = []
    for name, file in request.files.items(multi=True):
        if file and (file_fields is None or name in file_fields):
            file.seek(0)
            files.append((name, file.filename or "", b64encode(file.read()).decode()))
    has_page = bool(request.url_rule and "GET" in (request.url_rule.methods or ()))
    return Work(form_id, request.script_root + request.full_path.removesuffix("?"), has_page, fields, files)


def keep_uploads(file_fields: list[str]) -> Work | None:
    """For a form that is shown again, since a page cannot fill in a file field."""
    if not any(map(request.files.get, file_fields)) or (request.content_length or 0) > MAX_KEPT_BYTES:
        return None
    work = posted_work(new_form_id(), file_fields)
    submissions.keep_form(work.form_id, signed_in_user().id, vars(work))
    return work


def find_work(form_id: str | None) -> Work | None:
    kept: dict[str, Any] | None = submissions.kept_form(form_id, user.id) if form_id and (user := visitor()) else None
    return Work(**kept) if kept else None


def keep_if_session_ended() -> ResponseReturnValue | None:
    # A stranger's request is read only if it is small enough to keep.
    if not is_admin_post() or not 0 < (request.content_length or 0) <= MAX_KEPT_BYTES:
        return None
    receive_body()
    if not (owner_id := owner_of(form_id := request.form.get("form_id", ""))):
        return None
    if (user := visitor()) and (user.id != owner_id or _has_csrf_token()):
        return None
    if not (owner := db.session.get(User, owner_id)) or not owner.active:
        return None
    _add_files_of(submissions.kept_form(request.form.get("kept_files", ""), owner_id))
    work = posted_work(form_id)
    if not work.fields and not work.files:
        return None
    submissions.keep_form(form_id, owner_id, vars(work))
    address = url_for("kept_form.show", kept_form=form_id)
    if user:
        return redirect(address)
    flash(_("Your session has ended, so nothing was saved. Sign in, and you get back what you entered."), "warning")
    return redirect(url_for("sign_in.login", next=address))


def _has_csrf_token() -> bool:
    try:
        csrf.protect()
    except CSRFError:
        return False
    return True


def add_kept_files() -> None:
    if is_admin_post() and (form_id := request.form.get("kept_files")):
        _add_files_of(submissions.kept_form(form_id, signed_in_user().id))


def _add_files_of(kept: dict[str, Any] | None) -> None:
    """A file that was chosen since takes the place of the kept ones."""
    if kept:
        chosen = [(name, file) for name, file in request.files.items(multi=True) if file]
        earlier = [
            (name, FileStorage(BytesIO(b64decode(content)), file_name, name))
            for name, file_name, content in kept["files"]
            if name not in dict(chosen)
        ]
        request.files = ImmutableMultiDict(chosen + earlier)


def discard_once_saved(response: Response) -> Response:
    if has_acted() and response.location and (form_id := request.form.get("kept_form")):
        submissions.discard_form(form_id)
    return response
