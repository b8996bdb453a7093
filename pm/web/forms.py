"""What all of the admin's forms share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from flask import render_template, request
from flask_babel import LazyString
from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from flask_wtf import FlaskForm
from sqlalchemy.exc import IntegrityError
from werkzeug.datastructures import MultiDict
from wtforms import DateField, Field, PasswordField, StringField, TextAreaField, ValidationError
from wtforms.validators import DataRequired, Length

from pm.errors import UserError
from pm.extensions.database import db
from pm.text import storable
from pm.web.navigation import back_url


class Form(FlaskForm):
    """Cleans typed text: safe to store, with plain line ends, never None, and trimmed in one-line fields."""

    class Meta:
        csrf = False  # the guard has checked the token of every request

        def bind_field(self, form: Any, unbound_field: Any, options: dict[str, Any]) -> Any:
            # WTForms takes `{value: label}` only with plain labels: a lazy one would be read as a group of options.
            if isinstance(choices := unbound_field.kwargs.get("choices"), dict):
                options = options | {"choices": {value: str(label) for value, label in choices.items()}}
            return unbound_field.bind(form=form, **options)

    if TYPE_CHECKING:  # Flask-WTF has no annotations

        def __init__(self, *args: Any, **kwargs: Any) -> None: ...
        def validate_on_submit(self, extra_validators: Any = None) -> bool: ...

    def process(self, formdata: Any = None, *args: Any, **kwargs: Any) -> None:
        if (formdata := self.meta.wrap_formdata(self, formdata)) is not None:
            formdata = MultiDict((name, _cleaned(value)) for name in formdata for value in formdata.getlist(name))
        super().process(formdata, *args, **kwargs)
        for field in self:
            if isinstance(field, StringField):
                text = "" if field.data is None else str(field.data)
                field.data = text if isinstance(field, PasswordField | TextAreaField) else text.strip()

    def add_error(self, error: UserError) -> None:
        """Shows it beside the field that it names, else above the form."""
        if error.field and error.field in self:
            self[error.field].errors = [*self[error.field].errors, str(error)]
        else:
            self.form_errors.append(str(error))

    @contextmanager
    def catching_errors(self) -> Iterator[None]:
        """A UserError in the block undoes its changes and becomes an error of this form."""
        try:
            yield
        except UserError as error:
            db.session.rollback()
            self.add_error(error)
        except IntegrityError:
            db.session.rollback()
            self.add_error(UserError(_("Someone else changed this at the same moment. Check it and save again.")))


class FilterForm(Form):
    """A grid's filters, read from the URL. A value that makes no sense is shown as an error and has no data."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(formdata=request.args, **kwargs)

    def read(self) -> dict[str, Any]:
        """The filters in use, by name. Call it once the choices are set."""
        return {field.name: field.data for field in self if any(field.raw_data or ()) and field.validate(self)}


class DayField(DateField):
    """A day on which date arithmetic cannot overflow."""

    def process_formdata(self, valuelist: list[Any]) -> None:
        self.data = None
        with suppress(ValueError):
            super().process_formdata(valuelist)
        if any(valuelist) and not (self.data and 1900 < self.data.year < 3000):
            self.data = None
            raise ValueError(_("Enter a day, such as 2026-12-31."))


def _cleaned(value: Any) -> Any:
    return storable(value).replace("\r\n", "\n") if isinstance(value, str) else value


def required(instruction: LazyString) -> DataRequired:
    return DataRequired(instruction)


def at_most(characters: int) -> Length:
    return Length(max=characters, message=_l("Use at most %(max)d characters."))


def checked(check: Callable[[str], object]) -> Callable[[Any, Field], None]:
    """A validator from a function that returns the value to store, or raises a UserError. An empty field passes."""

    def validate(_form: Any, field: Field) -> None:
        try:
            field.data = check(field.data) if field.data else field.data
        except UserError as error:
            raise ValidationError(str(error)) from None

    return validate


def is_confirmed() -> bool:
    return request.method == "POST" and bool(request.form.get("confirmed"))


def confirmation(question: str, consequence: str, button: str, back: str, danger: bool = True) -> str | None:
    """The page that asks, or None once the user has agreed. It posts the same fields to the same address."""
    if is_confirmed():
        return None
    fields = [(name, value) for name, value in request.form.items(multi=True) if name not in ("csrf_token", "back")]
    words = {"question": question, "consequence": consequence, "button": button}
    return render_template("confirm.html", fields=fields, back=back_url(back), danger=danger, **words)
