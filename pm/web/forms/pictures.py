"""The field in which one chooses a picture, or uploads one. `macros/pictures.html` draws it."""

from typing import Any

from flask import request
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from werkzeug.datastructures import FileStorage
from wtforms import SelectField, ValidationError

from pm.errors import UserError
from pm.pictures.library import add_picture, check_picture, pictures_by_code
from pm.pictures.resizing import MAX_BYTES, MAX_MEGABYTES

MEGABYTES_WITH_PICTURES = 2 * MAX_MEGABYTES + 5  # for `accepts`


def _choices() -> dict[str, str]:
    return {"": _("No picture")} | {code: code for code in pictures_by_code()}


def store_upload(file: FileStorage) -> str:
    """Returns the picture's code."""
    return add_picture(file.filename or "", file.read(MAX_BYTES + 1)).code


def upload_reply() -> ResponseReturnValue:
    """Answers static/pictures.js."""
    try:
        return {"code": store_upload(request.files["file"])}
    except UserError as error:
        return {"error": str(error)}, 422


class PictureField(SelectField):
    """Its data is a picture's code. An upload is stored at once, so an error in another field does not lose it."""

    def __init__(self, label: Any = None, **kwargs: Any) -> None:
        super().__init__(label, choices=_choices, coerce=lambda code: code or "", **kwargs)

    def pre_validate(self, form: Any) -> None:
        try:
            if file := request.files.get(f"{self.name}_upload"):
                self.data = store_upload(file)
                self.choices = _choices()
            elif self.data:
                check_picture(self.data)
        except UserError as error:
            raise ValidationError(str(error)) from None
