import base64
import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import select

from pm.extensions.database import db
from pm.feedback import unreadable
from pm.feedback.messages import read_message
from pm.outbox.suppression import Suppression
from pm.privacy.actions import erase
from tests.support.bounces import dsn
from tests.support.builders import make_rule, placed, report, send, the_email
from tests.support.delivery import BEARER, NO_SUCH_USER, SECRET

TOKEN = "email-7." + "ab" * 12
ID = f"<{TOKEN}@example.com>"
CLASSES = {"hard": {"hard_bounce"}, "soft": {"soft_bounce", "delayed"}, "complaint": {"complained"}}


def read(raw):
    return [(each.kind, each.recipient, each.token) for each in read_message(raw).reports]


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_every_sample_gets_its_class_and_its_recipients(samples, line_end):
    rows = list(csv.DictReader((samples / "bounces/index.tsv").read_text().splitlines(), delimiter="\t"))
    assert len(rows) >= 25
    for row in rows:
        contents = read_message(line_end.join((samples / "bounces" / row["file"]).read_bytes().splitlines()))
        expected = row["true_recipient"].split(",") if row["kind"] in CLASSES else []
        assert ([each.recipient for each in contents.reports], contents.unreadable) == (expected, []), row["file"]
        assert all(each.kind in CLASSES[row["kind"]] for each in contents.reports), row["file"]


@pytest.mark.parametrize(
    ("action", "status", "words", "kind"),
    [
        ("failed", "5.1.1", "", "hard_bounce"),
        ("Failed (bad)", "5.0.0", "550 No such user here", "hard_bounce"),
        ("failed", "5.1.1", "550 <spam.sender@example.com> unknown", "hard_bounce"),
        ("failed", "5.0.0", "554 Go away", "soft_bounce"),
        ("failed", "5.1.1", "550 Mailbox is full", "soft_bounce"),
        ("failed", "5.1.1", "550 Sender address rejected: User unknown", "soft_bounce"),
        ("failed", "5.2.1", "550 The user is receiving mail at a rate that prevents more", "soft_bounce"),
        ("failed", "5.1.1", "550 192.0.2.1 has sent to too many recipients this hour", "soft_bounce"),
        ("failed", "5.4.4", "Name service error: Malformed or unexpected name server reply", "soft_bounce"),
        ("failed", "4.1.1", "450 User unknown", "soft_bounce"),
        ("delayed", "4.1.1", "450 User unknown", "delayed"),
        ("delivered", "2.0.0", "", "delivered"),
        ("relayed", "2.0.0", "", None),
    ],
)
def test_only_a_mailbox_that_is_gone_is_a_hard_bounce(action, status, words, kind):
    assert read(dsn(ID, action=action, status=status, words=words)) == [(kind, "ann@example.com", TOKEN)] * bool(kind)


def test_an_address_that_forwards_to_a_dead_mailbox_bounces_softly():
    raw = dsn(ID, to="old@example.net").replace(b"Action:", b"Original-Recipient: rfc822;<Ann@example.com>\nAction:")
    assert read(raw) == [
        ("hard_bounce", "old@example.net", TOKEN),
        ("delivered", "ann@example.com", TOKEN),
        ("soft_bounce", "ann@example.com", TOKEN),
    ]


@pytest.mark.parametrize("written", ["jörg@example.com", r"j\x{F6}rg@example.com"])
def test_an_address_outside_ascii_is_read(written):
    raw = dsn(ID, to=written).replace(b"message/delivery-status", b"message/global-delivery-status")
    assert read(b"\xef\xbb\xbf\n" + raw) == [("hard_bounce", "jörg@example.com", TOKEN)]


def test_the_token_is_found_in_another_header_and_in_an_encoded_part():
    original = base64.encodebytes(f"Message-ID: <new@relay.example>\nX-PM-Metadata-pm: {TOKEN}\n".encode())
    raw = dsn("HERE").replace(b"\nMessage-ID: HERE", b"Content-Transfer-Encoding: base64\n\n" + original)
    assert read(raw) == [("hard_bounce", "ann@example.com", TOKEN)]


def test_a_text_bounce_gives_each_recipient_their_own_reason_and_ignores_the_returned_email():
    raw = (
        "From: MAILER-DAEMON\nSubject: failure notice\n\n<ann@example.com>:\n552 Mailbox full\n\n"
        "<copy@example.com>:\n550 5.1.1 User unknown\n\n--- Below this line is a copy of the message.\n\n"
        f"Message-ID: {ID}\n\nann@example.com\n550 5.1.1 User unknown\n"
    )
    assert read(raw.encode()) == [("soft_bounce", "ann@example.com", TOKEN), ("hard_bounce", "copy@example.com", TOKEN)]


@pytest.mark.parametrize(
    ("named", "who"), [("copy@example.com", "copy@example.com"), ("redacted@example.com", "ann@example.com")]
)
def test_a_complaint_is_the_addressees_only_if_it_names_nobody_else(named, who):
    raw = (
        "Content-Type: multipart/report; boundary=b\n\n--b\nContent-Type: message/feedback-report\n\n"
        f"Feedback-Type: abuse\nOriginal-Rcpt-To: {named}\n--b\nContent-Type: message/rfc822\n\n"
        f"To: Ann <ann@example.com>\nMessage-ID: {ID}\n--b--\n"
    )
    assert read(raw.encode()) == [("complained", who, TOKEN)]


@pytest.mark.parametrize(
    "rest",
    [
        f"Auto-Submitted: auto-replied\nReturn-Path: <>\n\nUndeliverable:\nann@example.com\n{NO_SUCH_USER}".encode(),
        b"Content-Type: message/rfc822\n\n" + dsn(ID),
    ],
)
def test_what_a_person_writes_or_forwards_is_no_report(rest):
    contents = read_message(f"From: ann@example.com\nIn-Reply-To: {ID}\n".encode() + rest)
    assert (contents.reports, contents.unreadable) == ([], [])


@given(st.integers(0, len(dsn(ID))), st.integers(0, 40), st.binary(max_size=20))
def test_a_damaged_bounce_raises_nothing_and_names_no_other_email(at, lost, added):
    assert {token for _, _, token in read(dsn(ID)[:at] + added + dsn(ID)[at + lost :])} <= {TOKEN, None}


@pytest.mark.parametrize(
    "raw",
    [b"", b'{"a": 1}', b"".join(b"Content-Type: multipart/mixed; boundary=%d\n\n--%d\n" % (n, n) for n in range(2000))],
    ids=["empty", "json", "nested"],
)
def test_what_is_no_email_is_unreadable(raw):
    assert [each.error for each in read_message(raw).unreadable] == ["It is not an email."]


@pytest.fixture
def post(client, configure):
    configure(feedback_secret=SECRET)
    return lambda raw: client.post("/api/v1/feedback/message", data=raw, headers=BEARER).json


def test_a_posted_bounce_counts_only_with_the_token_and_for_the_buyer(post, mail):
    make_rule()
    report(placed())
    send()
    message_id = mail.only.message["Message-ID"]
    for other in (dsn(f"<email-{the_email().id}.{'0' * 24}@example.com>"), dsn(message_id, to="copy@example.com")):
        assert post(other) == {"reports": 1, "matched": 0, "unreadable": 0}
    assert (the_email().delivery, db.session.scalar(select(Suppression))) == (None, None)
    assert post(dsn(message_id))["matched"] == 1
    assert (the_email().delivery, the_email().delivery_reply) == ("bounced", NO_SUCH_USER)
    assert db.session.scalar(select(Suppression.reason)) == f"The email bounced: {NO_SUCH_USER}"


def test_a_bounce_that_cannot_be_read_is_kept_decoded_so_that_erasure_finds_it(post):
    body = base64.b64encode(b"Etwas ging schief mit ann@example.com")
    assert post(b"From: postmaster@example.net\nContent-Transfer-Encoding: base64\n\n" + body)["unreadable"] == 1
    erase("ann@example.com")
    assert not unreadable.kept()
