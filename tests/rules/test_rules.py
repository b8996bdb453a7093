from datetime import datetime

import pytest
from sqlalchemy import select

from pm.app import create_app
from pm.documents.models import Pdf
from pm.documents.pdfs import MEGABYTE, store_pdf
from pm.errors import UserError
from pm.extensions.database import db
from pm.rules.checks import check_rule
from pm.rules.hours import within_hours
from pm.rules.models import Attachment, Rule
from pm.setup.actions import delete_rule, delete_store
from pm.stores.fields import check_patterns
from tests.support.admin import counting_queries
from tests.support.builders import PDF, make_rule, make_store, placed, report


def test_the_very_next_event_sees_a_change_made_through_another_connection(app, applications, database):
    make_rule()
    assert report(placed("1"))[0].queued == ["solvents"]
    with create_app(applications[database].variables).app_context():
        db.session.scalars(select(Rule)).one().skus = "SAW"
        db.session.commit()
        db.engine.dispose()
    assert [receipt.queued for receipt in report(placed("2"), placed("3", "SAW"))] == [[], ["solvents"]]


def test_unchanged_rules_are_not_read_again(app):
    make_rule()
    report(placed("1"))
    with counting_queries() as statements:
        report(placed("2"))
    assert not [statement for statement in statements if "FROM rules" in statement]


def test_a_deleted_rules_id_is_never_used_again(app):
    first = make_rule()
    first_id = first.id
    delete_rule(first)
    assert make_rule().id > first_id


def test_a_rule_is_switched_off_only_when_its_last_store_is_deleted(app):
    stores = [make_store("de"), make_store("at")]
    rule = make_rule(store_ids=[store.id for store in stores])
    assert [(delete_store(store), rule.active)[1] for store in stores] == [True, False]
    assert rule.updated_at > rule.created_at


def test_a_pdf_goes_with_the_last_rule_that_has_it(app):
    rules = [make_rule(code, pdfs={f"{code}.pdf": PDF}) for code in ("one", "two")]
    assert [(delete_rule(rule), len(db.session.scalars(select(Pdf)).all()))[1] for rule in rules] == [1, 0]


@pytest.mark.one_database
def test_a_files_content_decides_whether_it_is_a_pdf(app):
    assert store_pdf("C:\\sheets\\sheet.txt", PDF)["file_name"] == "sheet.txt"
    with pytest.raises(UserError, match=r"sheet\.pdf is not a PDF"):
        store_pdf("sheet.pdf", b"<html>%PDF-")


@pytest.mark.one_database
@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"sends_email": False}, "at least one action"),
        ({"skus": " , "}, "at least one SKU"),
        ({"skus": "\n".join(map(str, range(50_001)))}, "50,000"),
        ({"attachments": [Attachment(size=11 * MEGABYTE), Attachment(size=10 * MEGABYTE)]}, "20 MB"),
    ],
    ids=range(4),
)
def test_a_rule_that_cannot_work_is_refused(app, values, words):
    with pytest.raises(UserError, match=words):
        check_rule(Rule(**{"skus": "A", "sends_email": True} | values))


@pytest.mark.parametrize(
    ("hours", "moment", "opens"),
    [
        ({"from": "22:00", "to": "06:00", "days": ["fri"]}, "2026-12-05T03:00+01:00", "2026-12-05T03:00+01:00"),
        ({"from": "22:00", "to": "06:00", "days": ["fri"]}, "2026-12-05T06:00+01:00", "2026-12-11T22:00+01:00"),
        ({"days": ["Monday"]}, "2026-12-05T03:00+01:00", "2026-12-07T00:00+01:00"),
        ({"from": "2:30", "to": "4:00"}, "2026-03-29T01:00+01:00", "2026-03-29T03:30+02:00"),
    ],
    ids=["past midnight", "closed", "whole days", "an hour that the clocks skip"],
)
def test_sending_hours_give_the_first_open_moment(hours, moment, opens):
    assert within_hours(hours, datetime.fromisoformat(moment), "Europe/Berlin") == datetime.fromisoformat(opens)


def test_a_pattern_of_a_million_stars_is_refused_with_the_limit(app):
    assert check_patterns("*" + "a*" * 255).patterns
    with pytest.raises(UserError, match="at most 256 times"):
        check_patterns("*" * 1_000_000)
