from urllib.parse import urlsplit

import pytest
from babel.messages import Catalog
from babel.messages.mofile import write_mo
from flask_babel import get_babel
from selectolax.lexbor import LexborHTMLParser
from sqlalchemy import select

from pm.extensions.database import db
from pm.outbox import reasons
from pm.outbox.suppression import Suppression, suppress
from pm.rendering.previews import preview
from pm.sending.send_test import send_test
from pm.setup.actions import delete_store
from tests.support.builders import emails, make_rule, make_store, make_template, placed, report, send, set_settings

ONE_CLICK = {"List-Unsubscribe": "One-Click"}


def link_in(received):
    url = urlsplit(received.message["List-Unsubscribe"].strip("<>"))
    return url.path + (url.query and f"?{url.query}")


def heading(response):
    return LexborHTMLParser(response.text).css_first("h1").text()


def opt_outs():
    return db.session.scalars(select(Suppression.address)).all()


@pytest.fixture
def optional_link(mail):
    def send_one(**order):
        make_rule("care", "CARE", optional=True)
        report(placed("1", "CARE", **order))
        send()
        return link_in(mail.received.pop())

    return send_one


@pytest.mark.one_database
def test_optional_mail_has_the_link_and_the_one_click_headers_and_essential_mail_has_neither(mail, configure):
    configure(base_url="https://pm.example.com")
    make_rule("care", optional=True, template=make_template(subject="Care"))
    make_rule("safety", template=make_template(subject="Safety"))
    report(placed())
    send()
    care, safety = sorted(mail.received, key=lambda each: each.subject)

    url = f"https://pm.example.com{link_in(care)}"
    assert f"List-Unsubscribe: <{url}>\r\n".encode() in care.raw
    assert care.message["List-Unsubscribe-Post"] == "List-Unsubscribe=One-Click"
    assert url in care.html
    assert url in care.text
    assert b"unsubscribe" not in safety.raw.lower()


@pytest.mark.parametrize("encoding", ["application/x-www-form-urlencoded", "multipart/form-data"])
def test_only_the_post_changes_anything_and_it_can_be_repeated(client, optional_link, encoding):
    link = optional_link()
    answers = [client.head(link), client.get(link), client.get(link, query_string=ONE_CLICK)]
    assert opt_outs() == []
    answers += [client.post(link, data=ONE_CLICK, content_type=encoding) for _ in range(2)]
    assert opt_outs() == ["ann@example.com"]
    assert {(each.status_code, each.location, each.headers.get("Set-Cookie")) for each in answers} == {
        (200, None, None)
    }


def test_an_opt_out_in_any_letter_case_stops_that_stores_optional_mail_and_no_other(client, mail, optional_link):
    link = optional_link(email="Ann@Example.com")
    make_rule("safety", "SAFE")
    make_store("de")
    report(placed("waits", "CARE"))
    client.post(link)
    report(placed("2", "CARE", "SAFE", email="ANN@example.COM"), placed("3", "CARE", store="de"))
    report(placed("4", "CARE", email="bob@example.com"))
    send()

    stopped = [(email.order.number, email.rule_name, email.error) for email in emails() if email.status != "sent"]
    assert stopped == [("waits", "care", reasons.OPTED_OUT), ("2", "care", reasons.OPTED_OUT)]
    assert len(mail.received) == 3


def test_the_buyer_can_undo_it_but_cannot_lift_a_suppression(client, mail, optional_link):
    link = optional_link()
    assert heading(client.post(link)) == heading(client.get(link)) == "You are unsubscribed"
    assert heading(client.post(link, data={"undo": "yes"})) == "You are subscribed again"
    report(placed("2", "CARE"))
    send()
    assert mail.recipients == ["ann@example.com"]

    suppress("ann@example.com", reasons.ADDED_BY_ADMIN)
    client.post(link, data={"undo": "yes"})
    assert opt_outs() == ["ann@example.com"]


@pytest.mark.one_database
def test_the_page_names_the_store_as_typed_and_shows_little_of_the_address(client, optional_link):
    make_store(name="<b>Laden</b>")
    page = client.get(optional_link(store="de")).text
    assert "&lt;b&gt;Laden&lt;/b&gt; sends optional emails about your purchases to a•••@example.com" in page


@pytest.mark.one_database
@pytest.mark.parametrize(
    ("locale", "language", "words"),
    [("nl_BE", "nl-BE", "Afmelden?"), ("ja_JP", "en", "Unsubscribe from these emails?")],
)
def test_the_page_is_in_the_orders_language_whatever_the_browser_asks(
    app, client, optional_link, tmp_path, monkeypatch, locale, language, words
):
    dutch = Catalog("nl", fuzzy=False)
    dutch.add("Unsubscribe from these emails?", "Afmelden?")
    (folder := tmp_path / "nl" / "LC_MESSAGES").mkdir(parents=True)
    with (folder / "messages.mo").open("wb") as file:
        write_mo(file, dutch)
    monkeypatch.setattr(get_babel(app), "translation_directories", [str(tmp_path)])

    page = client.get(optional_link(locale=locale), headers={"Accept-Language": "de"})
    assert heading(page) == words
    assert f'<html lang="{language}">' in page.text


@pytest.mark.one_database
def test_diverted_mail_copies_tests_and_previews_carry_a_link_that_does_nothing(client, mail):
    template = make_template()
    rule = make_rule(optional=True, template=template, copy_to=["file@example.com"], copy_method="copy")
    report(placed("1"))
    send()
    set_settings(test_mode="on", test_mode_recipient="qa@example.com")
    report(placed("2"))
    send()
    shown = preview(rule, template, emails()[0].order, [])
    send_test(shown, "me@example.com")

    assert mail.recipients == ["ann@example.com", "file@example.com", "qa@example.com", "me@example.com"]
    (link,) = {link_in(received) for received in mail.received[1:]}
    assert link in shown.rendered.html
    assert heading(client.get(link)) == heading(client.post(link, data=ONE_CLICK)) == "This link does nothing"
    assert opt_outs() == []


@pytest.mark.one_database
def test_a_damaged_link_says_what_to_do_and_changes_nothing(client, optional_link):
    link = optional_link()
    for damaged in (link[:-9], f"{link[:20]}ü{link[21:]}", "/unsubscribe/x"):
        response = client.post(damaged)
        assert (response.status_code, heading(response)) == (404, "This link does not work")
    assert client.get("/unsubscribe/test?locale=../../x").status_code == 200
    assert opt_outs() == []


@pytest.mark.one_database
def test_a_link_outlives_a_change_of_the_secret_key(app, client, optional_link):
    link = optional_link()
    app.config.update(SECRET_KEY="new", SECRET_KEY_FALLBACKS=[app.secret_key])
    assert heading(client.post(link)) == "You are unsubscribed"


@pytest.mark.one_database
def test_the_link_of_a_deleted_store_says_that_it_sends_no_more(client, optional_link):
    store = make_store()
    link = optional_link(store="de")
    delete_store(store)
    assert heading(client.post(link)) == "This shop sends no more emails"


@pytest.mark.one_database
@pytest.mark.parametrize("entry", ["ann@example.com", "*@example.com"])
def test_a_suppressed_address_is_not_promised_any_mail(visitor, optional_link, entry):
    link = optional_link()
    suppress(entry, reasons.ADDED_BY_ADMIN)
    pages = [visitor.get(link), visitor.post(link), visitor.post(link, data={"undo": "yes"})]
    stopped = "This address gets no emails"
    assert list(map(heading, pages)) == [stopped, "You are unsubscribed", stopped]
    assert not any("always sent" in page.text for page in pages)
