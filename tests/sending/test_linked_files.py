import pytest

from pm.documents.pdfs import MEGABYTE
from pm.extensions.database import db
from pm.health.checks import findings
from pm.health.finding import Topic
from pm.outbox import reasons
from pm.outbox.history.proof import entries
from pm.outbox.protocol.holds import Hold, Holds
from pm.rendering.previews import preview
from pm.rules.links import templates_by_id
from pm.sending.send_test import send_test
from pm.setup.importing import import_setup
from tests.support.builders import (
    PDF,
    make_document,
    make_rule,
    make_source,
    make_template,
    placed,
    report,
    send,
    the_email,
)
from tests.support.buyer_page import LINKED, links_in
from tests.support.mail import MailServer
from tests.support.mailings import counted, load, proofs

MEDIUM = PDF + bytes(300_000)


def library(large=MEDIUM, **rule):
    make_document("manual", kind="manual", files={"": large})
    make_document("sheet")
    return make_rule(document_kinds=["manual", "safety"], **rule)


def sent(**values):
    report(placed(**values))
    send()
    return the_email()


@pytest.fixture
def small_relay(mail, configure):
    with MailServer(data_size_limit=100_000) as server:
        configure(smtp_url=server.url)
        yield server


def test_a_28_mb_manual_is_linked_although_the_template_lists_nothing(mail, client):
    library(manual := PDF + bytes(28 * MEGABYTE))
    sent()
    (link,) = links_in(mail.only.html)
    assert (list(mail.only.attachments), link in mail.only.text) == (["sheet.pdf"], True)
    assert client.get(link).data == manual
    assert {each.document: each.linked for each in proofs()} == {"manual": True, "sheet": False}


def test_what_the_relay_does_not_take_is_linked_in_the_same_attempt_and_no_copy_has_the_link(small_relay, client):
    library(copy_to=["copy@example.com"])
    email = sent()
    own, copy = small_relay.received
    assert (email.status, email.attempts, "Linked and not attached: manual.pdf" in email.note) == ("sent", 1, True)
    assert (own.recipients, list(own.attachments)) == (["ann@example.com"], ["sheet.pdf"])
    assert client.get(links_in(own.html)[0]).data == MEDIUM
    assert "does nothing" in client.get(links_in(copy.html)[0]).text


def test_a_relay_that_objects_only_after_the_upload_gets_links(mail):
    library()
    replies = iter(["552 5.3.4 Message too big", None])
    mail.on["DATA"] = lambda address: next(replies)
    assert sent().status == "sent"
    assert (mail.only.attachments, len(links_in(mail.only.html))) == ({}, 2)


@pytest.mark.parametrize(("files", "address"), [("attached", "ann@example.com"), ("auto", "a@marketplace.amazon.de")])
def test_an_email_that_may_not_link_fails_if_it_is_too_large(small_relay, files, address):
    library(files=files)
    assert sent(email=address).error.is_a(reasons.PAST_SIZE_LIMIT)


def test_links_leaves_the_rules_own_pdf_attached_and_lists_no_document_twice(mail):
    listing = '{% for d in documents limit: 1 %}<a href="{{ d.url }}">{{ d.title }}</a>{% endfor %}'
    library(files="links", pdfs={"own.pdf": PDF + b"own"}, template=make_template(listing))
    sent()
    links = links_in(mail.only.html)
    assert (list(mail.only.attachments), len(links), len(set(links))) == (["own.pdf"], 2, 2)


def test_an_email_with_a_personal_link_waits_for_a_public_address(mail, configure):
    configure(smtp_url="smtp://relay.example.com")
    linking, plain = make_rule(template=make_template(LINKED)), make_rule("plain")
    assert [Holds().in_set_up(rule.id, 1) for rule in (linking, plain)] == [Hold.NO_PUBLIC_ADDRESS, None]
    assert not Holds().links_will_work(plain.id, 1)


def test_a_mailings_count_and_the_admin_say_which_large_documents_cannot_be_linked(mail, configure):
    rule = library(PDF + bytes(21 * MEGABYTE))
    make_source()
    load("1")
    load("2", email="a@marketplace.amazon.de")
    assert counted(rule).tally == {"mailed": 1, "lacks_files": 1}
    assert Topic.PUBLIC_ADDRESS not in [each.topic for each in findings()]
    configure(smtp_url="smtp://relay.example.com")
    assert counted(rule).tally == {"lacks_files": 2}
    assert Topic.PUBLIC_ADDRESS in [each.topic for each in findings()]


@pytest.mark.parametrize("keep_proof", [True, False])
def test_an_email_without_a_file_leaves_proof_if_its_rule_says_so(mail, keep_proof):
    make_rule(keep_proof=keep_proof)
    sent()
    assert [each["sha256"] for each in entries()] == [None] * keep_proof


def test_send_test_links_what_the_relay_does_not_take_and_its_link_does_nothing(small_relay, client):
    rule, email = library(), sent()
    send_test(preview(rule, templates_by_id()[rule.template_id], email.order, email.items), "me@example.com")
    test = small_relay.received[-1]
    assert (test.recipients, list(test.attachments)) == (["me@example.com"], ["sheet.pdf"])
    assert "does nothing" in client.get(links_in(test.html)[0]).text


SETUP = """
[[templates]]
code = "list"
subject = "Yours"
body = "{{ documents | map: 'version' | join }}"
[[documents]]
code = "manual"
kind = "manual"
skus = "SOLV-*"
files = [{ path = "manual.pdf", version = "4.2" }]
[[rules]]
code = "manuals"
skus = "SOLV-*"
email = { trigger = "order.placed", template = "list", documents = ["manual"], files = "Links" }
"""


def test_a_set_up_file_brings_a_large_document_and_its_version(mail, client, tmp_path):
    (tmp_path / "manual.pdf").write_bytes(manual := PDF + bytes(21 * MEGABYTE))
    (tmp_path / "setup.toml").write_text(SETUP)
    import_setup(tmp_path / "setup.toml")
    db.session.commit()
    sent()
    assert ("4.2" in mail.only.text, proofs()[0].version) == (True, "4.2")
    assert client.get(links_in(mail.only.html)[0]).data == manual
