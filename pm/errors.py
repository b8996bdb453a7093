class UserError(Exception):
    """Something that a person can put right. The message says how, and is shown without a traceback."""

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field
