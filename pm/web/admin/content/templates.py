"""Templates: the subject and body of an email."""

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue
from flask_babel import lazy_gettext as _l

from pm.accounts.models import Permission
from pm.content.models import Template
from pm.content.starters import starters
from pm.web.access import requires
from pm.web.admin.content.editor import FORM_MEGABYTES, Editor
from pm.web.admin.content.forms import MAX_FIELDS
from pm.web.http.limits import accepts

blueprint = Blueprint("templates", __name__, url_prefix="/templates")
editor = Editor(
    Template,
    saved=_l("The template is saved."),
    deleted=_l("The template is deleted."),
    without_it=_l(
        "These rules use it. Their emails, including waiting ones, will fail until you choose another template:"
    ),
)
editor.add_routes(blueprint)


@blueprint.get("")
@requires(Permission.TEMPLATES)
def index() -> str:
    return render_template("content/templates.html", starters=starters(), **editor.grid())


@blueprint.route("/new", methods=["GET", "POST"])
@requires(Permission.TEMPLATES)
@accepts(FORM_MEGABYTES, MAX_FIELDS)
def new() -> ResponseReturnValue:
    if not (starter := starters().get(request.args.get("starter", ""))):
        return editor.new()
    draft = starter.draft()
    return editor.new(name=draft.name, **draft.texts)
