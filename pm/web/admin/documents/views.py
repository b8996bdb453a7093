from flask import Blueprint, Response, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import ngettext
from sqlalchemy import func, select

from pm.accounts.models import Permission
from pm.documents import actions
from pm.documents.library import current_library
from pm.documents.models import Document, Revision
from pm.documents.revisions import language_warning
from pm.extensions.database import db
from pm.outbox.by_hand.changes import waited_for_documents
from pm.outbox.models import Email
from pm.rules.ruleset import rules_by_id
from pm.sending.missing_documents import count_waiting, resend_waiting
from pm.text import storable
from pm.web.access import requires
from pm.web.admin.documents import forms
from pm.web.downloads import pdf_download
from pm.web.filters.log import reason_key
from pm.web.forms.questions import confirm
from pm.web.http.limits import accepts
from pm.web.navigation import done
from pm.web.widgets.grid import page_of

blueprint = Blueprint("documents", __name__, url_prefix="/documents")
blueprint.context_processor(lambda: forms.FOR_PAGES)

FORM_MEGABYTES = 25  # of the fields; a file goes to disk, and may be larger


@blueprint.get("")
@requires(Permission.MANAGE)
def index() -> str:
    filters = forms.DocumentFilters()
    page = page_of(filters.query(), Document.id, {"title": Document.title, "kind": Document.kind}, default="title")
    attached = {kind for rule in rules_by_id().values() if rule.sends_email for kind in rule.document_kinds}
    unused = [kind for kind in current_library().kinds if kind not in attached]
    return render_template("documents/index.html", filters=filters, page=page, unused_kinds=unused)


@blueprint.route("/new", methods=["GET", "POST"])
@requires(Permission.MANAGE)
@accepts(FORM_MEGABYTES)
def new() -> ResponseReturnValue:
    form = forms.NewDocumentForm(skus=storable(request.args.get("skus", "")))
    if form.validate_on_submit():
        with form.catching_errors():
            file = (*forms.name_and_content(form.file.data), form.version_label.data)
            document, warnings = actions.create_document(form.definition(), form.locale.data or "", *file)
            return _saved(document, _("The document is saved."), warnings)
    return render_template("documents/new.html", form=form)


@blueprint.route("/<int:document_id>", methods=["GET", "POST"])
@requires(Permission.MANAGE)
def edit(document_id: int) -> ResponseReturnValue:
    document = db.get_or_404(Document, document_id)
    form = forms.DocumentForm(obj=document)
    if form.validate_on_submit():
        with form.catching_errors():
            return _saved(document, _("The document is saved."), actions.change_document(document, form.definition()))
    return _page(document, form, forms.FileForm(formdata=None))


@blueprint.post("/preview")
@requires(Permission.MANAGE)
def preview() -> str:
    return render_template("conditions/reading.html", form=forms.DocumentForm(), live=True)


@blueprint.post("/<int:document_id>/files")
@requires(Permission.MANAGE)
@accepts(FORM_MEGABYTES)
def add_file(document_id: int) -> ResponseReturnValue:
    document = db.get_or_404(Document, document_id)
    form = forms.FileForm()
    if form.validate_on_submit():
        with form.catching_errors():
            file = (*forms.name_and_content(form.file.data), form.version_label.data)
            try:
                revision, warnings = actions.add_file(document, form.locale.data or "", *file)
                if not revision and form.version_label.data:
                    return _saved(document, _("This file is the current revision already. Its version is saved."), [])
                return _file_saved(document, revision, warnings)
            except actions.Superseded as old:
                return redirect(url_for(".restore", revision_id=old.revision.id, locale=old.locale))
    return _page(document, forms.DocumentForm(formdata=None, obj=document), form)


@blueprint.get("/revisions/<int:revision_id>")
@requires(Permission.MANAGE)
def download(revision_id: int) -> Response:
    revision = db.get_or_404(Revision, revision_id)
    return pdf_download(revision.file_name, revision.sha256)


@blueprint.route("/revisions/<int:revision_id>/restore", methods=["GET", "POST"])
@requires(Permission.MANAGE)
def restore(revision_id: int) -> ResponseReturnValue:
    old = db.get_or_404(Revision, revision_id)
    document, locale = old.document, request.args.get("locale", old.locale)
    if locale not in ("", old.locale):
        abort(404)
    if (current := document.current_files().get(locale)) and current.sha256 == old.sha256:
        return _file_saved(document, None, [])
    lines = [
        _("This is revision %(number)s, which was replaced or withdrawn.", number=old.number),
        _("Buyers would get it from now on, for: %(language)s.", language=forms.language_name(locale)),
        _("It would replace revision %(number)s, %(name)s.", number=current.number, name=current.file_name)
        if current
        else None,
        language_warning(document, locale),
    ]
    question, back = _("Send %(name)s again?", name=old.file_name), url_for(".edit", document_id=document.id)
    confirm(question, " ".join(filter(None, lines)), _("Send this older file again"), back)
    return _file_saved(document, actions.restore_file(old, locale), [])


@blueprint.route("/revisions/<int:revision_id>/withdraw", methods=["GET", "POST"])
@requires(Permission.MANAGE)
def withdraw(revision_id: int) -> ResponseReturnValue:
    revision = db.get_or_404(Revision, revision_id)
    consequence = _(
        "The file is no longer sent, but stays here as a revision. Emails in its language use the next "
        "best file, or fail if there is none."
    )
    back = url_for(".edit", document_id=revision.document_id)
    confirm(_("Withdraw %(name)s?", name=revision.file_name), consequence, _("Withdraw"), back)
    actions.withdraw_file(revision)
    return _saved(revision.document, _("The file is withdrawn."), [])


@blueprint.route("/<int:document_id>/delete", methods=["GET", "POST"])
@requires(Permission.MANAGE)
def delete(document_id: int) -> ResponseReturnValue:
    document = db.get_or_404(Document, document_id)
    consequence = _(
        "Emails for its SKUs fail unless another document of its kind covers them. "
        "Each revision that was sent can still be downloaded from the proof."
    )
    rules = [rule for rule in rules_by_id().values() if rule.sends_email and document.kind in rule.document_kinds]
    if names := sorted(f"• {rule.name}" for rule in rules):
        consequence = "\n".join([consequence, _("These rules attach documents of its kind:"), *names])
    confirm(_("Delete %(name)s?", name=document.title), consequence, _("Delete"), url_for(".index"))
    actions.delete_document(document)
    return done(_("The document is deleted."), url_for(".index"))


@blueprint.get("/waiting")
@requires(Permission.MANAGE)
def waiting() -> str:
    emails = func.count().label("emails")
    causes = select(Email.error, emails).where(waited_for_documents()).group_by(Email.error).subquery()
    page = page_of(select(causes), causes.c.error, {"emails": causes.c.emails}, default="-emails")
    return render_template("documents/waiting.html", page=page, reason_key=reason_key)


@blueprint.post("/waiting")
@requires(Permission.MANAGE, Permission.LOG)
def resend() -> ResponseReturnValue:
    consequence = _("Emails that now have all their files are sent. The others keep waiting.")
    question = _("Resend the emails that waited for a file?")
    confirm(question, consequence, _("Resend"), url_for(".waiting"), danger=False)
    if resent := resend_waiting():
        flash(ngettext("%(num)d email is queued again.", "%(num)d emails are queued again.", resent), "success")
    else:
        flash(_("Nothing was resent. Upload the missing files first."), "warning")
    return redirect(url_for(".waiting" if count_waiting() else ".index"))


def _file_saved(document: Document, revision: Revision | None, warnings: list[str]) -> ResponseReturnValue:
    if not revision:
        return _saved(document, _("This file is the current revision already. Nothing has changed."), [])
    facts = {"number": revision.number, "language": forms.language_name(revision.locale)}
    message = _("Revision %(number)s is saved for: %(language)s. Emails carry it from now on.", **facts)
    return _saved(document, message, warnings)


def _saved(document: Document, message: str, warnings: list[str]) -> ResponseReturnValue:
    flash(message, "success")
    for warning in warnings:
        flash(warning, "warning")
    return redirect(url_for(".edit", document_id=document.id))


def _page(document: Document, form: forms.DocumentForm, file_form: forms.FileForm) -> str:
    revisions = sorted(document.revisions, key=lambda each: (not each.current, each.locale, -each.number))
    return render_template(
        "documents/edit.html", document=document, revisions=revisions, form=form, file_form=file_form
    )
