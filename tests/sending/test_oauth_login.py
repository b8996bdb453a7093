"""SMTP with OAuth 2, against a server that answers as Microsoft's and Google's manuals say."""

import pytest
from playwright.sync_api import expect

from pm.extensions.database import db
from pm.outbox import reasons
from pm.outbox.protocol.holds import Holds
from pm.stores.mail_server import SHARED, Security, mail_server, save_mail_server
from pm.stores.mail_server import MailServer as Server
from pm.stores.oauth.apps import OAuthApp
from pm.stores.oauth.tokens import APP_REFUSED
from tests.support.admin import errors_of
from tests.support.builders import emails, make_rule, placed, report, send, set_settings
from tests.support.oauth import MICROSOFT, OAuthRelay, token_endpoint

MAILBOX, PATH = "shop@example.com", "/settings/mail-server"


@pytest.fixture
def endpoint(app, monkeypatch):
    with token_endpoint(monkeypatch) as endpoint:
        yield endpoint


@pytest.fixture
def relay(endpoint):
    with OAuthRelay(MAILBOX) as relay:
        save_mail_server(Server("127.0.0.1", relay.port, Security.PLAIN, MAILBOX, oauth=OAuthApp.parse(MICROSOFT)))
        set_settings(sender_email=MAILBOX, smtp_connections=4)
        make_rule()
        yield relay


def queue(*numbers):
    report(*(placed(str(number), email=f"buyer{number}@example.com") for number in numbers))


def test_all_connections_and_runs_share_one_token(relay, endpoint):
    for numbers in (range(8), [8]):
        queue(*numbers)
        send()
    assert (len(relay.received), len(endpoint.requests)) == (9, 1)


@pytest.mark.one_database
@pytest.mark.parametrize("like_gmail", [False, True])
def test_a_revoked_token_is_replaced_at_once(relay, like_gmail):
    relay.valid, relay.like_gmail = {"token-2"}, like_gmail
    queue(1)
    send()
    assert [(email.status, email.attempts) for email in emails()] == [("sent", 1)]


@pytest.mark.one_database
@pytest.mark.parametrize(
    ("reply", "reason"), [(None, reasons.TOKEN_REFUSED), ((401, {"error": "invalid_client"}), APP_REFUSED)]
)
def test_a_refusal_is_an_outage_that_shows_its_remedy_and_costs_no_attempt(admin, relay, endpoint, reply, reason):
    relay.valid, endpoint.reply = set(), reply
    queue(1)
    send()
    assert [(email.status, email.attempts) for email in emails()] == [("pending", 0)]
    assert reason in admin.get("/").words

    relay.valid, endpoint.reply = {"token-2", "token-3"}, (200, {"access_token": "token-3"})
    send()
    assert (len(relay.received), Holds().outages) == (1, {})


@pytest.mark.one_database
def test_a_server_that_has_switched_passwords_off_is_an_outage_that_points_to_oauth(mail):
    mail.on["MAIL"] = "550 5.7.30 Basic authentication is not supported for Client Submission."
    make_rule()
    queue(1)
    send()
    assert Holds().outages[SHARED].error == reasons.PASSWORDS_OFF


@pytest.mark.one_database
def test_the_form_keeps_the_apps_secret_unshown_and_only_for_the_same_server_and_app(admin, relay):
    form = {"host": "127.0.0.1", "port": relay.port, "security": "plain", "username": MAILBOX}
    form |= MICROSOFT | {"client_secret": ""}
    admin.submit(PATH, **form)
    response = admin.submit(PATH, test="yes", **form)
    assert "The connection works" in response.words
    assert "the-app-secret" not in response.text + admin.get("/audit").text
    for change in ({"host": "localhost"}, {"tenant": "other.example"}):
        assert list(errors_of(admin.submit(PATH, **form | change))) == ["client_secret"]

    admin.submit(PATH, **form | {"provider": "", "password": "open sesame"})
    db.session.commit()
    assert (mail_server().oauth, mail_server().password) == (None, "open sesame")


@pytest.mark.one_database
def test_the_page_shows_the_chosen_ways_fields_and_keeps_a_secret_through_a_test(relay, admin_page, live_server):
    page = admin_page
    page.goto(live_server + PATH)
    expect(page.get_by_label("Password", exact=True)).to_be_hidden()
    page.get_by_label("Client secret").fill("another")
    page.get_by_role("button", name="Test the connection").click()
    expect(page.get_by_text("The connection works")).to_be_visible()
    expect(page.get_by_label("Client secret")).to_have_value("another")
    page.get_by_label("Sign in with").select_option("")
    expect(page.get_by_label("Password", exact=True)).to_be_visible()
    expect(page.get_by_label("Client secret")).to_be_hidden()
