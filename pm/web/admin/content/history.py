"""A template's versions: what each changed, and going back to one."""

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from sqlalchemy import select
from sqlalchemy.orm import defer

from pm.accounts.models import Permission
from pm.content.actions import restore_version
from pm.content.models import Template, TemplateVersion
from pm.extensions.database import db
from pm.web.access import requires
from pm.web.admin.content.changes import changes_between
from pm.web.widgets.grid import page_of

blueprint = Blueprint("template_history", __name__, url_prefix="/templates/<int:template_id>/history")


@blueprint.get("")
@requires(Permission.TEMPLATES)
def index(template_id: int) -> str:
    template = db.get_or_404(Template, template_id)
    number = request.args.get("version", template.version, type=int)
    version = _find(template_id, number) if 0 < number <= template.version else abort(404)
    earlier = db.session.get(TemplateVersion, (template_id, number - 1))
    versions = select(TemplateVersion).filter_by(template_id=template_id).options(defer(TemplateVersion.texts))
    return render_template(
        "content/history.html",
        template=template,
        version=version,
        page=page_of(versions, TemplateVersion.number, {"number": TemplateVersion.number}, default="-number"),
        changes=changes_between(earlier.as_template() if earlier else None, version.as_template()),
        if_restored=changes_between(template, version.as_template()),
    )


@blueprint.post("/<int:number>/restore")
@requires(Permission.TEMPLATES)
def restore(template_id: int, number: int) -> ResponseReturnValue:
    restore_version(_find(template_id, number), request.form.get("newest", 0, type=int))
    flash(_("The template has the texts of version %(number)s again.", number=number), "success")
    return redirect(url_for("templates.edit", template_id=template_id))


def _find(template_id: int, number: int) -> TemplateVersion:
    return db.get_or_404(TemplateVersion, (template_id, number))
