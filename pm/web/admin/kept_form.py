"""Gives users back what they had entered when their session ended."""

from flask import Blueprint, abort, redirect, render_template, request
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from pm.web.access import signed_in
from pm.web.forms import labelled_entries
from pm.web.forms.keeping import find_work

blueprint = Blueprint("kept_form", __name__)


@blueprint.get("/kept-form")
@signed_in
def show() -> ResponseReturnValue:
    if not (work := find_work(request.args.get("kept_form"))):
        abort(404, _("This form is no longer kept, or another user filled it in."))
    if work.has_page and work.form_name:
        return redirect(f"{work.address}{'&' if '?' in work.address else '?'}kept_form={work.form_id}")
    return render_template("kept_form.html", work=work, entries=labelled_entries(work), is_deleted=False)
