import logging
import re

import pytest
from sqlalchemy import select, update

from pm.buyer_page.actions import revoke_links
from pm.content.models import Template
from pm.content.personal_links import asks_for_links
from pm.extensions.database import db
from pm.orders.models import Order
from pm.privacy.actions import erase
from pm.rendering.opt_out import Subscriber, opt_out_url
from pm.system.logs import Formatter
from pm.web.public.guard import PER_CLIENT, PER_LINK
from tests.support.builders import (
    change_emails,
    make_rule,
    make_template,
    placed,
    report,
    send,
    set_settings,
    the_email,
)
from tests.support.buyer_page import LINKED, links_in


@pytest.fixture
def link(mail):
    make_rule(template=make_template(LINKED))
    report(placed())
    send()
    return links_in(mail.only.html)[0]


def test_the_page_is_never_cached_or_indexed_and_sets_no_cookie(link, client):
    page = client.get(link)
    assert page.status_code == 200
    assert (page.headers["Cache-Control"], page.headers["Referrer-Policy"]) == ("no-store", "no-referrer")
    assert "noindex" in page.headers["X-Robots-Tag"]
    assert "Set-Cookie" not in page.headers
    assert not re.search(r"ann@|\bLee\b", page.text)


def test_a_link_that_is_changed_or_cut_anywhere_is_refused_calmly(link, client):
    changed = [link[:at] + ("a" if link[at] != "a" else "b") + link[at + 1 :] for at in (4, 20, len(link) - 1)]
    for path in (*changed, link[:-1], link[:10], link + "x", link + "é", "/my/", link + "/fi", link + "/files/"):
        page = client.get(path)
        assert (page.status_code, "This link does not work" in page.text) == (404, True)


@pytest.mark.parametrize("end", [revoke_links, lambda order: erase(order.email)])
def test_a_link_ends_when_it_is_revoked_or_its_buyer_is_erased(link, client, end):
    end(db.session.scalars(select(Order)).one())
    report(placed())  # a later report brings nothing back
    page = client.get(link)
    assert (page.status_code, "no longer works" in page.text) == (410, True)


def test_a_link_outlasts_a_change_of_key_while_the_old_one_is_a_fallback(link, client, app, monkeypatch):
    old = app.config["SECRET_KEY"]
    monkeypatch.setitem(app.config, "SECRET_KEY", "another key")
    assert client.get(link).status_code == 404
    monkeypatch.setitem(app.config, "SECRET_KEY_FALLBACKS", [old])
    assert client.get(link).status_code == 200


def test_guessing_is_limited_and_does_not_lock_a_buyer_out(link, client):
    statuses = [client.get(f"/my/guess{number}").status_code for number in range(PER_CLIENT + 1)]
    assert statuses == [404] * PER_CLIENT + [429]
    assert [client.get(link).status_code for _ in range(PER_LINK + 1)] == [200] * PER_LINK + [429]


def test_unsubscribe_links_are_limited_alike(app, client):
    good = opt_out_url("", Subscriber("ann@example.com", 1, "en", 1))
    statuses = [client.get(f"/unsubscribe/guess{number}").status_code for number in range(PER_CLIENT + 1)]
    assert (statuses, client.post(good).status_code) == ([404] * PER_CLIENT + [429], 200)


def test_a_blind_copy_becomes_a_message_of_its_own_whose_link_does_nothing(mail, client):
    make_rule(template=make_template(LINKED), copy_to=["copy@example.com"])
    report(placed())
    send()
    assert ["does nothing" in client.get(links_in(each.html)[0]).text for each in mail.received] == [False, True]


def test_diverted_mail_has_a_link_that_does_nothing(mail, client):
    set_settings(test_mode="on", test_mode_recipient="tester@example.com")
    make_rule(template=make_template(LINKED))
    report(placed())
    send()
    assert "does nothing" in client.get(links_in(mail.only.html)[0]).text


def test_a_marketplaces_buyer_gets_no_link(mail):
    make_rule(template=make_template(LINKED))
    report(placed(email="abc@marketplace.amazon.de"))
    send()
    assert links_in(mail.only.html) == []


@pytest.mark.parametrize(
    ("body", "asks"),
    [
        ("{{ order.documents_url }}", True),
        ("{{ order['response_url'] }}", True),
        ("{% for d in documents %}{{ d.url }}{% endfor %}", True),
        ("{% assign all = documents | reverse %}{% for d in all %}{{ d['url'] }}{% endfor %}", True),
        ("{{ documents.first.url }}", True),
        ("{{ documents[0].url }}", True),
        ('{{ documents | map: "url" | join }}', True),
        ("{% for d in documents %}{{ d.title }}{% endfor %}{{ store.url }}{{ items.first.url }}", False),
    ],
)
def test_only_a_text_that_asks_for_a_personal_link_gets_one(body, asks):
    assert asks_for_links(Template(subject="", body="", variants=[{"locale": "de", "body": body}])) == asks


def test_after_an_admin_revokes_the_links_a_resend_carries_one_that_works(link, mail, client, admin):
    email = the_email()
    admin.post(f"/orders/{email.order_id}/revoke", data={"confirmed": "yes"})
    assert client.get(link).status_code == 410
    change_emails(status="pending", forced=True, attempts=0)
    send()
    assert client.get(links_in(mail.received[-1].html)[0]).status_code == 200


def test_a_link_never_opens_another_order_that_took_its_id_after_a_restore(link, client):
    db.session.execute(update(Order).values(external_id="2002", number="2002"))
    db.session.commit()
    assert client.get(link).status_code == 410


def test_a_link_in_an_error_does_not_reach_the_log(link):
    assert (
        Formatter().format(logging.makeLogRecord({"msg": f"Exception on {link} [GET]"}))
        == "Exception on /my/[token] [GET]"
    )
