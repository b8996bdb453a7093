"""Fails any test in which the product inserts an email, or writes its status, outside `pm.outbox.transitions`.

It reads the SQL, so it also sees the ORM's writes and columns that are named in a dictionary.
"""

import re
import traceback

import pytest
from sqlalchemy import Engine, event

_WRITES_STATUS = re.compile(r"INSERT INTO emails\b|UPDATE emails SET ((?! WHERE ).)*\bstatus ?=", re.I | re.S)
_bypasses = []


@event.listens_for(Engine, "before_cursor_execute")
def _note_bypass(connection, cursor, statement, *_):
    if _WRITES_STATUS.match(statement):
        callers = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(None))
        ours = (name for name in callers if name.startswith(("pm.", "tests.", "test_")) and name != __name__)
        writer = next((name for name in ours if not name.startswith("pm.extensions.")), "")
        if writer.startswith("pm.") and writer != "pm.outbox.transitions":
            _bypasses.append(writer)


@pytest.fixture(autouse=True)
def status_bypasses():
    """Noted and not raised on the spot, since a worker catches every error."""
    _bypasses.clear()
    yield _bypasses
    assert not _bypasses, "Insert emails and change their status through pm.outbox.transitions"
