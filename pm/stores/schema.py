"""What all definitions are built from. A definition is what the admin's form or the set-up file says about a row."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic_core import PydanticCustomError
from sqlalchemy import select

from pm.errors import UserError
from pm.extensions.database import Model, db, lock
from pm.matching.patterns import write_patterns
from pm.stores import fields
from pm.text import code_from, one_line, storable


def checked(check: Callable[[Any], Any]) -> AfterValidator:
    """Makes a validator of a function that returns the value to store, or raises a UserError."""

    def validate(value: Any) -> Any:
        try:
            return check(value)
        except UserError as error:
            raise PydanticCustomError("user_error", "{message}", {"message": str(error)}) from None

    return AfterValidator(validate)


def _patterns_as_text(skus: Any) -> Any:
    if isinstance(skus, list) and all(type(each) in (str, int) for each in skus):
        return write_patterns(map(str, skus))
    return skus


ANY_CASE = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
Text = Annotated[str, AfterValidator(lambda text: storable(text).replace("\r\n", "\n"))]
Name = Annotated[Text, Field(max_length=255), AfterValidator(one_line)]
Url = Annotated[Text, Field(max_length=2000), checked(fields.check_url)]
LocaleName = Annotated[str, checked(fields.check_locale)]
Kind = Annotated[Name, ANY_CASE, Field(min_length=1)]
Skus = Annotated[Text, BeforeValidator(_patterns_as_text)]


class Schema(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, use_enum_values=True)

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        """Validates the values, and raises the first problem as a UserError that names its field."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            raise UserError(first["msg"], ".".join(map(str, first["loc"]))) from None

    @classmethod
    def column_names(cls, model: type[Model]) -> list[str]:
        """The fields that have a column of the same name. They are saved and exported with no further code."""
        return [name for name in cls.model_fields if name in model.__table__.columns]

    @classmethod
    def values_of(cls, row: Model) -> dict[str, Any]:
        return {name: getattr(row, name) for name in cls.column_names(type(row))}

    def columns(self, model: type[Model]) -> dict[str, Any]:
        """A name or title that is left empty becomes the code."""
        values = {name: getattr(self, name) for name in self.column_names(model)}
        return values | {name: values["code"] for name in ("name", "title") if values.get(name) == ""}


class Definition(Schema):
    code: Annotated[str, checked(fields.check_code)]


class Codes:
    """Translates between the codes in definitions and the ids in rows. It reads each table once, at first use."""

    def __init__(self) -> None:
        self._tables: dict[type[Model], tuple[dict[str, int], dict[int | None, str]]] = {}

    def id_of(self, model: type[Model], code: str, field: str) -> int:
        ids, _codes = self._read(model)
        if code not in ids:
            raise UserError(f"There is no {model.__name__.lower()} {code}. Add it, or correct the code.", field)
        return ids[code]

    def code_of(self, model: type[Model], id: int | None) -> str:
        """Returns an empty code for a row that was deleted."""
        _ids, codes = self._read(model)
        return codes.get(id, "")

    def _read(self, model: Any) -> tuple[dict[str, int], dict[int | None, str]]:
        if model not in self._tables:
            rows = db.session.execute(select(model.code, model.id))
            ids = {row.code: row.id for row in rows}
            self._tables[model] = ids, {id: code for code, id in ids.items()}
        return self._tables[model]


def write_row(row: Model, columns: Mapping[str, Any]) -> None:
    """Sets all columns at once. A query in between would flush half a row, and split its audit entry."""
    for name, value in columns.items():
        setattr(row, name, value)
    db.session.add(row)


def free_code(model: Any, name: str) -> str:
    """Makes a code from a name. It stays free until the commit."""
    lock([model.__tablename__])
    return code_from(name, set(db.session.scalars(select(model.code))), model.__name__.lower())
