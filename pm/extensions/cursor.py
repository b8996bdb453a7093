"""Imported only for PostgreSQL, since its driver is slow to load."""

from typing import Any

import psycopg


class Cursor(psycopg.Cursor[Any]):
    @property
    def description(self) -> Any:
        """Only names and types. SQLAlchemy asks after each statement, and psycopg's answer is a third of its work."""
        if not (result := self.pgresult) or not result.nfields:
            return super().description
        name, type = result.fname, result.ftype
        return [((name(at) or b"").decode(), type(at), None, None, None, None, None) for at in range(result.nfields)]
