"""Bulk upload: take the files in, show how each name was read, and only then save."""

from collections import Counter

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import ngettext
from sqlalchemy import exists, select

from pm.accounts.models import Permission
from pm.documents import actions
from pm.documents.models import Upload
from pm.documents.pdfs import MAX_DOCUMENT_BYTES
from pm.documents.upload_plan import fingerprint, plan_uploads
from pm.documents.uploads import add_uploads, count_uploads, last_kind, uploads_of
from pm.extensions.database import connection, db
from pm.orders.models import OrderLine
from pm.web.access import requires, signed_in_user
from pm.web.admin.documents import forms
from pm.web.forms import Form
from pm.web.http.limits import accepts
from pm.web.navigation import done
from pm.web.widgets.grid import page_of_list

blueprint = Blueprint("bulk_upload", __name__, url_prefix="/documents/upload")
blueprint.context_processor(lambda: forms.FOR_PAGES)


@blueprint.route("", methods=["GET", "POST"])
@requires(Permission.MANAGE)
@accepts(200, parts=1_000)
def choose() -> ResponseReturnValue:
    """The page's script posts a few files at a time, and asks for JSON."""
    user_id = signed_in_user().id
    kind = last_kind(user_id) or request.args.get("kind")
    form = forms.BulkForm(kind=kind) if kind else forms.BulkForm()
    from_script = request.accept_mimetypes.best == "application/json"
    if form.validate_on_submit():
        with form.catching_errors():
            add_uploads(user_id, form.kind.data or "", map(forms.name_and_content, form.files.data), _was_sold)
            preview_url = url_for(".preview")
            return {"next": preview_url} if from_script else redirect(preview_url)
    if from_script:
        return {"error": " ".join(str(error) for errors in form.errors.values() for error in errors)}, 422
    return render_template("documents/upload.html", form=form, unsaved=count_uploads(user_id), most=MAX_DOCUMENT_BYTES)


@blueprint.route("/preview", methods=["GET", "POST"])
@requires(Permission.MANAGE)
def preview() -> ResponseReturnValue:
    user_id = signed_in_user().id
    if request.method == "POST":
        return _save(user_id)
    if not (plan := plan_uploads(uploads_of(user_id))):
        return redirect(url_for(".choose"))
    return render_template(
        "documents/preview.html",
        kinds=sorted({planned.upload.kind for planned in plan}),
        page=page_of_list([each for each in plan if request.args.get("effect") in (None, each.effect)]),
        files_named=Counter(planned.upload.file_name for planned in plan),
        effects=Counter(planned.effect for planned in plan),
        to_save=sum(planned.changes_something for planned in plan),
        to_check=sum(planned.changes_something for planned in plan if planned.remark),
        shown=fingerprint(plan),
    )


@blueprint.route("/<int:upload_id>", methods=["GET", "POST"])
@requires(Permission.MANAGE)
def correct(upload_id: int) -> ResponseReturnValue:
    upload = db.session.scalar(select(Upload).filter_by(id=upload_id, user_id=signed_in_user().id)) or abort(404)
    [planned], back = plan_uploads([upload]), url_for(".preview")
    shown = {"kind": upload.kind, "sku": upload.sku, "locale": planned.locale, "insisted": upload.insisted}
    form = forms.FileNameForm(data=shown)
    if "remove" in request.form:
        actions.remove_upload(upload)
    elif form.validate_on_submit():
        kind, sku, locale = (field.data or "" for field in (form.kind, form.sku, form.locale))
        actions.correct_upload(upload, kind, sku, locale, form.insisted.data)
    else:
        return render_template("documents/correct.html", upload=upload, planned=planned, form=form, back=back)
    return redirect(back)


@blueprint.post("/discard")
@requires(Permission.MANAGE)
def discard() -> ResponseReturnValue:
    actions.cancel_bulk_upload(signed_in_user().id)
    return done(_("The files are discarded."), url_for("documents.index"))


def _save(user_id: int) -> ResponseReturnValue:
    form = Form()
    with form.catching_errors():
        if (saved := actions.file_uploads(user_id, request.form.get("shown", ""))) is not None:
            flash(ngettext("%(num)d file is saved.", "%(num)d files are saved.", saved), "success")
        return redirect(url_for("documents.index"))
    flash(form.form_errors[0], "warning")
    return redirect(url_for(".preview"))


def _was_sold(sku_key: str) -> bool:
    sold = exists().where(OrderLine.sku_key == sku_key) | exists().where(OrderLine.parent_sku_key == sku_key)
    return bool(connection().scalar(select(sold)))
