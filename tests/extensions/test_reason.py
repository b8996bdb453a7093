import pytest
from flask_babel import force_locale
from sqlalchemy import Text, select, type_coerce

from pm.extensions import reason
from pm.extensions.database import connection
from pm.extensions.reason import Reason, coded, joined
from pm.outbox import reasons
from pm.outbox.models import Attempt, Email
from pm.outbox.suppression import Suppression
from tests.support.builders import emails, make_rule, placed, report, send


def stored(column):
    return connection().scalars(select(type_coerce(column, Text)).order_by(column.class_.id)).all()


def test_rows_hold_codes_and_follow_a_rewording(mail, monkeypatch):
    make_rule()
    mail.on["RCPT"] = lambda address: "550 5.1.1 unknown"
    for order in "12":
        report(placed(order), placed(f"no address {order}", email=""))
        send()
    refused = "[mailbox_refused]: 550 5.1.1 unknown"
    assert sorted(stored(Email.error)) == [refused, "[no_address]", "[no_address]", f"[suppressed]{refused}"]
    assert stored(Attempt.reply) == stored(Suppression.reason) == [refused]

    monkeypatch.setitem(reason._WORDS, "mailbox_refused", "No such mailbox")
    assert "No such mailbox: 550 5.1.1 unknown" in [email.error for email in emails()]
    assert len(connection().scalars(select(Email.id).where(Email.error.is_a(reasons.MAILBOX_REFUSED))).all()) == 1


@pytest.mark.parametrize("detail", ["[erased]", "[erased]: x", "]: 100%(a)s"])
def test_a_detail_is_never_taken_for_a_code(detail):
    read = Reason(reasons.ADDED_BY_ADMIN.with_detail(f"{detail}\n{detail}").stored)
    assert (read, read.detail) == (f"{reasons.ADDED_BY_ADMIN}: {detail} {detail}", f"{detail} {detail}")


@pytest.mark.parametrize(
    ("text", "left"),
    [("[suppressed][added_by_admin]: Ann rang", "[suppressed]"), ("250 ann@example.com", "250"), ("Ann rang", "")],
)
def test_without_its_detail_a_reason_quotes_nobody(text, left):
    assert Reason(text).without_detail().stored == left


@pytest.mark.one_database
def test_each_line_is_translated_and_its_detail_is_not(app):
    note = joined([reasons.COPY_SENT.with_detail("Copy accepted"), None, reasons.COPY_FAILED])
    with force_locale("de"):
        sent, failed = reasons.COPY_SENT.translated(), reasons.COPY_FAILED.translated()
        assert note.translated() == f"{sent}: Copy accepted\n{failed}" != note


def test_programs_can_tell_every_doubt_by_its_english_words():
    saying_so = {f"[{code}]" for code, words in reason._WORDS.items() if "may have been delivered" in words}
    assert saying_so == {each.stored for each in reasons.IN_DOUBT}


def test_two_reasons_cannot_share_a_code():
    with pytest.raises(ValueError, match="erased"):
        coded("erased", "Other words")
