"""The library of pictures."""

from flask import Blueprint, render_template, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from sqlalchemy import select
from wtforms import FileField

from pm.accounts.models import Permission
from pm.errors import UserError
from pm.extensions.database import db
from pm.pictures import resizing
from pm.pictures.models import Picture
from pm.setup.pictures import delete_picture, users_by_picture
from pm.web.access import requires
from pm.web.forms import Form, required
from pm.web.forms.pictures import MEGABYTES_WITH_PICTURES, store_upload
from pm.web.forms.questions import confirm
from pm.web.http.limits import accepts
from pm.web.navigation import done
from pm.web.widgets.grid import page_of

blueprint = Blueprint("pictures", __name__, url_prefix="/pictures")


class UploadForm(Form):
    file = FileField(_l("Picture"), [required(_l("Choose a picture."))])

    def add_error(self, error: UserError) -> None:
        super().add_error(UserError(str(error), "file"))


@blueprint.route("", methods=["GET", "POST"])
@requires(Permission.TEMPLATES)
@accepts(MEGABYTES_WITH_PICTURES)
def index() -> ResponseReturnValue:
    form = UploadForm()
    if form.validate_on_submit():
        with form.catching_errors():
            return done(_("The picture is saved as %(code)s.", code=store_upload(form.file.data)), url_for(".index"))
    page = page_of(select(Picture), Picture.id, {"code": Picture.code}, default="code")
    return render_template("pictures/index.html", form=form, page=page, users=users_by_picture(), limits=resizing)


@blueprint.route("/<int:picture_id>/delete", methods=["GET", "POST"])
@requires(Permission.TEMPLATES)
def delete(picture_id: int) -> ResponseReturnValue:
    picture = db.get_or_404(Picture, picture_id)
    delete_picture(picture, dry_run=True)
    confirm(_("Delete %(name)s?", name=picture.code), _("Nothing uses it."), _("Delete"), url_for(".index"))
    delete_picture(picture)
    return done(_("The picture is deleted."), url_for(".index"))
