"""Blocks: what the checkout's success page shows."""

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue
from flask_babel import lazy_gettext as _l

from pm.accounts.models import Permission
from pm.content.models import Block
from pm.content.starters import first_block
from pm.web.access import requires
from pm.web.admin.content.editor import FORM_MEGABYTES, Editor
from pm.web.limits import accepts

blueprint = Blueprint("blocks", __name__, url_prefix="/blocks")
editor = Editor(
    Block,
    saved=_l("The block is saved."),
    deleted=_l("The block is deleted."),
    without_it=_l("These rules use it. They will show nothing until you choose another block:"),
)


@blueprint.get("")
@requires(Permission.TEMPLATES)
def index() -> str:
    return render_template("content/blocks.html", **editor.grid())


@blueprint.route("/new", methods=["GET", "POST"])
@requires(Permission.TEMPLATES)
@accepts(FORM_MEGABYTES)
def new() -> ResponseReturnValue:
    return editor.new(body=first_block())


@blueprint.route("/<int:block_id>", methods=["GET", "POST"])
@requires(Permission.TEMPLATES)
@accepts(FORM_MEGABYTES)
def edit(block_id: int) -> ResponseReturnValue:
    return editor.edit(block_id)


@blueprint.post("/preview")
@requires(Permission.TEMPLATES)
@accepts(FORM_MEGABYTES)
def preview() -> str:
    return editor.preview()


@blueprint.route("/<int:block_id>/delete", methods=["GET", "POST"])
@requires(Permission.TEMPLATES)
def delete(block_id: int) -> ResponseReturnValue:
    return editor.delete(block_id)
