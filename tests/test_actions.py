"""Views and commands change nothing themselves. They call an action, which checks, changes, audits and commits."""

import ast
from pathlib import Path

import pytest

import pm

SOURCE = Path(pm.__file__).parent
WRITING_METHODS = {"add", "add_all", "merge", "delete", "flush", "commit"}
WRITING_IMPORTS = {"insert", "update", "delete", "text", "insert_if_absent", "execute_counting_rows", "record"}
ALLOWED = {
    # This ends a transaction that has only read, before a wait for the network.
    "web/downloads.py": ["db.session.commit"],
}


def writes_in(code):
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.ImportFrom) and node.module.startswith(("sqlalchemy", "pm.extensions", "pm.accounts")):
            yield from (each.name for each in node.names if each.name in WRITING_IMPORTS)
        elif isinstance(node, ast.Attribute):
            owner = ast.unparse(node.value)
            is_database = owner.endswith(("session", "connection()"))
            if (is_database and node.attr in WRITING_METHODS) or (owner, node.attr) == ("audit", "record"):
                yield ast.unparse(node)


def test_no_view_or_command_writes_to_the_database_or_the_audit_trail():
    files = [*SOURCE.glob("web/**/*.py"), *SOURCE.glob("cli/*.py"), SOURCE / "demo/views.py"]
    writes = {str(file.relative_to(SOURCE)): sorted(writes_in(file.read_text())) for file in files}
    assert {name: found for name, found in writes.items() if found} == ALLOWED


@pytest.mark.parametrize(
    "code",
    [
        "db.session.add(row)",
        "row.name = name; db.session.commit()",
        "audit.record('resent', 'emails')",
        "from pm.accounts.audit import record",
        "from sqlalchemy import update as change",
    ],
)
def test_each_way_of_writing_is_noticed(code):
    assert list(writes_in(code))
