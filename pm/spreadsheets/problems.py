"""Why a cell, a row or a whole file cannot be read."""

from flask_babel import gettext
from pydantic import BaseModel

from pm.errors import UserError


class Problem(BaseModel):
    message: str
    details: dict[str, str | int] = {}
    row: int | None = None
    column: str = ""
    value: str = ""  # may be a buyer's

    @property
    def words(self) -> str:
        return gettext(self.message, **self.details)


class Unreadable(UserError):
    """A cell, a row or the whole file cannot be read."""

    def __init__(self, message: str, row: int | None = None, **details: str | int) -> None:
        super().__init__(message % details)
        self.problem = Problem(message=message, details=details, row=row)
