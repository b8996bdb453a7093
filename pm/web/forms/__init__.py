"""What all of the admin's forms share."""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, ClassVar

from flask import request
from flask_babel import LazyString
from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from flask_wtf import FlaskForm
from sqlalchemy.exc import IntegrityError
from werkzeug.datastructures import MultiDict
from wtforms import (
    DateField,
    Field,
    FieldList,
    FileField,
    HiddenField,
    PasswordField,
    StringField,
    TextAreaField,
    ValidationError,
)
from wtforms.validators import DataRequired, Length

from pm.errors import UserError
from pm.extensions.database import db
from pm.text import storable
from pm.web.forms.keeping import NEVER_KEPT, Work, find_work, keep_uploads
from pm.web.widgets.grid import find_nothing


class Form(FlaskForm):
    """Cleans typed text: safe to store, with plain line ends, never None, and trimmed in one-line fields.

    Give it the stored values as `obj` or `data`, on a POST too. Then it notices when someone else has saved.
    """

    by_name: ClassVar[dict[str, type["Form"]]] = {}
    seen = ""  # stands for the stored values that the user started from
    conflicts = False
    restored: Work | None = None  # what the user had entered when their session ended

    class Meta:
        csrf = False  # the guard has checked the token of every request

        def bind_field(self, form: Any, unbound_field: Any, options: dict[str, Any]) -> Any:
            # WTForms takes `{value: label}` only with plain labels: a lazy one would be read as a group of options.
            if isinstance(choices := unbound_field.kwargs.get("choices"), dict):
                options = options | {"choices": {value: str(label) for value, label in choices.items()}}
            return unbound_field.bind(form=form, **options)

    if TYPE_CHECKING:  # Flask-WTF has no annotations

        def __init__(self, *args: Any, **kwargs: Any) -> None: ...

    def __init_subclass__(cls) -> None:
        Form.by_name[cls.form_name()] = cls
        classes = {name: getattr(each, "field_class", object) for name, each in vars(cls).items()}
        NEVER_KEPT.update(name for name, each in classes.items() if issubclass(each, PasswordField))

    @classmethod
    def form_name(cls) -> str:
        return f"{cls.__module__.removeprefix('pm.web.')}.{cls.__name__}"

    def process(self, formdata: Any = None, *args: Any, **kwargs: Any) -> None:
        formdata = self.meta.wrap_formdata(self, formdata)
        work = find_work(request.args.get("kept_form")) if request.method == "GET" else None
        if work and work.form_name == self.form_name():
            self.restored, formdata = work, MultiDict(work.fields)
        if formdata is not None:
            formdata = MultiDict((name, _cleaned(value)) for name in formdata for value in formdata.getlist(name))
        super().process(formdata, *args, **kwargs)
        for field in self:
            if isinstance(field, StringField):
                text = "" if field.data is None else str(field.data)
                field.data = text if isinstance(field, PasswordField | TextAreaField) else text.strip()
        self._is_edit = any(each is not None for each in (*args, kwargs.get("data")))
        self.seen = (formdata or {}).get("seen", "")

    @property
    def version(self) -> str:
        """What the page posts as `seen`."""
        return self.seen or (" ".join(self.stored_digests()) if self._is_edit else "")

    def validate_on_submit(self, extra_validators: Any = None) -> bool:
        if request.method != "POST":
            return False
        is_valid = bool(self.validate(extra_validators))
        if self._is_edit and self.seen and not set(self.stored_digests()) <= set(self.seen.split()):
            self._show_conflict()
        return is_valid and not self.conflicts

    def stored_digests(self) -> list[str]:
        return [_digest(field.name, field.object_data) for field in self]

    def _show_conflict(self) -> None:
        """A field that only the other person changed takes their value, so that saving again does not undo it."""
        seen, stored = self.seen.split(), self.stored_digests()
        changed = [field for field, digest in zip(self, stored, strict=True) if digest not in seen]
        for field in changed:
            if _digest(field.name, field.data) in seen:
                field.process(None, field.object_data)
        self.seen, self.conflicts = " ".join(stored), True
        message = _(
            "Someone else saved this while you were editing, and changed: %(fields)s. The form now shows their "
            "changes, except in fields that you changed too. Check it and save again.",
            fields=", ".join(str(field.label.text) for field in changed),
        )
        self.add_error(UserError(message))

    def kept_work(self) -> Work | None:
        """What the server holds for this form. After an error, that is each upload that was not refused."""
        uploads = [field.name for field in self if isinstance(field, FileField) and not field.errors]
        return self.restored or (keep_uploads(uploads) if self.errors else None)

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
    """A grid's filters, read from the URL. A value that makes no sense is shown as an error, and nothing is found."""

    personal: ClassVar[tuple[str, ...]] = ("q",)  # the fields in which one types a buyer's name or address

    def __init__(self, given: "MultiDict[str, str] | None" = None, **kwargs: Any) -> None:
        super().__init__(formdata=request.args if given is None else given, **kwargs)

    def read(self) -> dict[str, Any]:
        """The filters in use, by name. Call it once the choices are set."""
        given = [field for field in self if any(field.raw_data or ())]
        used = {field.name: field.data for field in given if field.validate(self) and field.data}
        if self.errors:
            find_nothing()
        return used

    def require_valid(self) -> None:
        """For an export or an action, which without one of its filters would cover more than was meant."""
        self.read()
        for field in self:
            if field.errors:
                words = {"name": field.label.text, "error": field.errors[0]}
                raise UserError(_("The filter “%(name)s” is not valid, so nothing was done. %(error)s", **words))

    def for_audit(self) -> str:
        """Every filter in use, but no text that may name a buyer."""
        used = self.read().items()
        return "&".join(f"{name}={'…' if name in self.personal or '@' in str(text) else text}" for name, text in used)


class DayField(DateField):
    """A day on which date arithmetic cannot overflow."""

    def process_formdata(self, valuelist: list[Any]) -> None:
        self.data = None
        with suppress(ValueError):
            super().process_formdata(valuelist)
        if any(valuelist) and not (self.data and 1900 < self.data.year < 3000):
            self.data = None
            raise ValueError(_("Enter a day, such as 2026-12-31."))


def labelled_entries(work: Work) -> list[tuple[str, str]]:
    """The texts that were typed into a form, each with the label of its field."""
    form, entries = Form.by_name.get(work.form_name or ""), []
    for name, text in work.fields:
        field = getattr(form, name.partition("-")[0], None)
        kind = getattr(field, "field_class", object)
        if field and text and issubclass(kind, StringField | FieldList) and not issubclass(kind, HiddenField):
            entries.append((next((str(each) for each in field.args if isinstance(each, LazyString)), name), text))
    return entries


def _digest(name: str, value: Any) -> str:
    """The same for a stored value and for the text that its field posts."""
    text = json.dumps(value, sort_keys=True, default=str) if isinstance(value, list | dict) else str(value or "")
    return hashlib.sha256(f"{name}={_cleaned(text)}".encode()).hexdigest()[:12]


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
