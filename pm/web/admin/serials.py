"""Lots and serial numbers: upload a file, and see which of its rows fit no order."""

from flask import Blueprint, render_template
from flask_babel import lazy_gettext as _l
from wtforms import BooleanField

from pm.accounts.models import Permission
from pm.order_files.serials import check_serials, import_serials
from pm.stores.lookup import source_named
from pm.web.access import requires
from pm.web.admin.loads import UploadForm
from pm.web.http.limits import MOST_SERIALS, accepts

blueprint = Blueprint("serials", __name__, url_prefix="/serials")

MAX_MEGABYTES, MAX_LISTED = 10, 1_000


class SerialsForm(UploadForm):
    replace = BooleanField(
        _l("Correct an earlier file"),
        description=_l("For the lines that this file names, its values replace those of earlier files."),
    )


@blueprint.route("", methods=["GET", "POST"])
@requires(Permission.CONFIG)
@accepts(MAX_MEGABYTES)
def index() -> str:
    form, findings, left_out = SerialsForm(), None, []
    if form.validate_on_submit():
        with form.catching_errors():
            source, upload = source_named(form.source.data), form.file.data
            findings = check_serials(upload.stream, MOST_SERIALS)
            if not findings.problems:
                outcomes = import_serials(source, upload.filename, upload.stream, findings, replace=form.replace.data)
                left_out = sorted(outcome for outcome in outcomes if outcome.obstacle)
    limits = {"megabytes": MAX_MEGABYTES, "most_rows": MOST_SERIALS, "most_listed": MAX_LISTED}
    return render_template("loads/serials.html", form=form, findings=findings, left_out=left_out, **limits)
