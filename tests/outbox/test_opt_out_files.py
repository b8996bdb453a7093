from io import BytesIO

import pytest
from sqlalchemy import select

from pm.accounts.models import AuditEntry
from pm.extensions.database import db
from pm.outbox import actions, reasons
from pm.outbox.suppression import Suppression
from pm.privacy.actions import erase
from tests.support.admin import rows_of
from tests.support.builders import emails, make_rule, make_store, placed, report, send
from tests.support.commands import pm
from tests.support.order_files import workbook


@pytest.fixture
def load(app, tmp_path):
    def run(content, *options, status=0):
        (path := tmp_path / "unsubscribed.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return pm("suppressions", "import", str(path), *options, status=status)

    return run


def entries():
    db.session.commit()
    return sorted(map(tuple, db.session.execute(select(Suppression.address, Suppression.store_id))))


def test_a_loaded_opt_out_stops_optional_mail_in_every_store_and_no_other_mail(load, mail):
    make_store("de")
    make_rule("care", optional=True)
    make_rule("sheet")
    load("email\nANN@example.com\n")
    report(placed("1"), placed("2", store="de"))
    send()
    assert [email.error for email in emails()] == [reasons.OPTED_OUT, None] * 2


def test_a_new_store_gets_the_opt_outs_that_were_loaded_for_every_store(load):
    make_store("de")
    load("email\nann@example.com\nbob@example.com\n", "--store", "de")
    load("email\nann@example.com\ncy@example.com\n")
    new = make_store("fr").id
    assert [address for address, store_id in entries() if store_id == new] == ["ann@example.com", "cy@example.com"]


def test_a_store_limits_the_opt_outs_and_a_second_load_adds_only_what_is_new(load):
    store_id = make_store("de").id
    load("email\nann@example.com\n", "--store", "de")
    again = load("email\nann@example.com\nbob@example.com\nBob@example.com\n", "--store", "de")
    assert "Opt-outs loaded: 1. Already there: 1." in again.output
    assert entries() == [("ann@example.com", store_id), ("bob@example.com", store_id)]
    assert db.session.scalar(select(AuditEntry.id).filter_by(action="imported"))


@pytest.mark.parametrize(
    "content",
    [
        "\ufeffEmail\r\n ann@example.com \r\n\r\n",
        "Unsubscribed contacts\nName;E-Mail Address;Reason\nLee, Ann;ann@example.com;none\n",
        workbook([["First name", "EMAIL"], ["Ann", "ann@example.com"]]),
    ],
    ids=["Windows", "a title and semicolons", "xlsx"],
)
def test_exports_are_read_as_they_come(load, content):
    load(content)
    assert entries() == [("ann@example.com", 1)]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("email\nann@example.com\nnobody\n", "Row 3"),
        ("email\n*@example.com\n", "whole domain"),
        ("ann@example.com\n", "No row names the columns"),
        ("", "empty"),
    ],
)
def test_a_file_with_a_problem_loads_nothing(load, content, words):
    assert words in load(content, status=1).output
    assert entries() == []


def test_an_erased_address_is_opted_out_without_being_stored_again(load):
    report(placed())
    erase("ann@example.com")
    load("email\nann@example.com\n")
    assert entries() == [(None, 1)]


def test_a_file_past_the_limit_loads_nothing(app):
    file = BytesIO(b"email\nann@example.com\nbob@example.com\n")
    assert "limit of 1" in actions.import_opt_outs(file, "a.csv", None, most_rows=1).findings.problems[0].words
    assert entries() == []


def test_the_admin_shows_a_files_problems_and_then_loads_it(admin):
    def upload(content):
        return admin.post("/suppressions/import", data={"file": (BytesIO(content), "a.csv"), "store": ""})

    assert rows_of(upload(b"email\nnobody\n"))[0][:3] == ["2", "email", "nobody"]
    assert "Opt-outs loaded: 1." in upload(b"email\nann@example.com\n").text
    assert entries() == [("ann@example.com", 1)]
