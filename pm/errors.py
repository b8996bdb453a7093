from collections.abc import Iterator
from contextlib import contextmanager


class UserError(Exception):
    """Something that a person can put right. The message says how, and is shown without a traceback."""

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


@contextmanager
def blaming(field: str) -> Iterator[None]:
    """A UserError in the block is about this field."""
    try:
        yield
    except UserError as error:
        raise UserError(str(error), field) from None
