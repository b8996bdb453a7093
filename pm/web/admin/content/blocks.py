"""Blocks: what the checkout's success page shows."""

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue
from flask_babel import lazy_gettext as _l

from pm.accounts.models import Permission
from pm.content.models import Block
from pm.content.starters import first_block
from pm.web.access import requires
from pm.web.admin.content.editor import FORM_MEGABYTES, Editor
from pm.web.admin.content.forms import MAX_FIELDS
from pm.web.http.limits import accepts

blueprint = Blueprint("blocks", __name__, url_prefix="/blocks")
editor = Editor(
    Block,
    saved=_l("The block is saved."),
    deleted=_l("The block is deleted."),
    without_it=_l("These rules use it. They will show nothing until you choose another block:"),
)
editor.add_routes(blueprint)


@blueprint.get("")
@requires(Permission.TEMPLATES)
def index() -> str:
    return render_template("content/blocks.html", **editor.grid())


@blueprint.route("/new", methods=["GET", "POST"])
@requires(Permission.TEMPLATES)
@accepts(FORM_MEGABYTES, MAX_FIELDS)
def new() -> ResponseReturnValue:
    heading, advice = first_block()
    return editor.new(
        sections=[
            {"type": "heading", "id": "heading", "text": heading, "size": "small"},
            {"type": "text", "id": "text", "text": advice},
        ]
    )
