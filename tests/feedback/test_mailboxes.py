import os
import shutil
from datetime import timedelta

import pytest
from sqlalchemy import select, update

from pm import clock
from pm.accounts.models import AuditEntry
from pm.extensions.database import db
from pm.feedback import unreadable
from pm.feedback.mailboxes import imap, polling
from pm.feedback.mailboxes.actions import submit_mailbox
from pm.feedback.mailboxes.definition import MailboxDefinition, login_of
from pm.feedback.models import LastReport, Mailbox
from pm.health.checks import findings
from pm.outbox.suppression import Suppression
from pm.stores.mail_server import MailServer, Security, save_mail_server
from pm.stores.oauth.apps import OAuthApp
from tests.support.admin import errors_of
from tests.support.bounces import dsn
from tests.support.builders import ago, emails, make_rule, make_store, placed, report, send, the_email
from tests.support.commands import pm
from tests.support.delivery import BEARER, SECRET, hard_bounce
from tests.support.deployment import Deployment
from tests.support.mail_system import ADDRESS, PASSWORD, Dovecot, Postfix
from tests.support.oauth import MICROSOFT, OAuthRelay, token_endpoint
from tests.support.servers import wait_until

one_database = pytest.mark.one_database
PAGE = "/settings/mailboxes"


@pytest.fixture(scope="module")
def running():
    with Dovecot() as server:
        yield server


@pytest.fixture
def dovecot(running, monkeypatch):
    shutil.rmtree(running.maildir)
    running.make_folder("")
    monkeypatch.setenv("SSL_CERT_FILE", str(running.authority))
    return running


@pytest.fixture
def message_id(mail):
    make_rule()
    report(placed())
    send()
    return mail.only.message["Message-ID"]


def values(dovecot, **changes):
    return {"host": "127.0.0.1", "port": dovecot.tls_port, "username": ADDRESS, "password": PASSWORD} | changes


def add(dovecot, mailbox=None, **changes):
    submit_mailbox(mailbox := mailbox or Mailbox(), MailboxDefinition(code="new", **values(dovecot, **changes)))
    return mailbox


def poll():
    db.session.execute(update(Mailbox).values(due_at=clock.now()))
    while ids := polling.due():
        polling.step(ids[0])


def test_a_real_postfix_bounces_an_email_and_the_log_and_the_suppression_follow(dovecot, tmp_path):
    setup = f"""
        settings.sender_email = "{ADDRESS}"
        sources = [{{ code = "shop", kind = "api", secret = "the-secret-of-the-source-shop" }}]
        templates = [{{ code = "t", subject = "Hello", body = "<p>Hello</p>" }}]
        rules = [{{ code = "r", skus = "*", email = {{ template = "t", trigger = "order.placed" }} }}]
        [[mailboxes]]
        code = "bounces"
        host = "127.0.0.1"
        port = {dovecot.tls_port}
        username = "{ADDRESS}"
        password = '{PASSWORD}'
    """
    with Postfix(dovecot) as postfix, Deployment(tmp_path, SMTP_URL=postfix.url) as deployment:
        deployment.set_up(setup)
        deployment.serve("up")
        bearer = {"Authorization": "Bearer the-secret-of-the-source-shop"}
        deployment.http.post("/api/v1/events", json=placed(), headers=bearer).raise_for_status()
        wait_until(dovecot.unread, "the bounce")
        deployment.run("import", "setup.toml")  # which only spares the minute until the next look
        (entry,) = wait_until(lambda: [each for each in deployment.log() if each["delivery"]], "the delivery")
        assert (entry["status"], entry["delivery"]) == ("sent", "bounced")
        deployment.http.post("/api/v1/events", json=placed("1002", "OTHER"), headers=bearer).raise_for_status()
        wait_until(lambda: deployment.log("--status", "cancelled"), "the next email to be suppressed")
        assert "ann@example.com" not in deployment.output()


def test_a_stores_own_server_and_its_mailbox_share_one_token_and_both_kinds_of_report_count(
    mail, dovecot, client, configure, monkeypatch
):
    configure(feedback_secret=SECRET)
    make_rule()
    store = make_store("de")
    with token_endpoint(monkeypatch) as endpoint, OAuthRelay("oauth") as relay:
        relay.valid = {"token-2"}
        app = OAuthApp.parse(MICROSOFT)
        save_mail_server(MailServer("127.0.0.1", relay.port, Security.PLAIN, "oauth", oauth=app, store_id=store.id))
        report(placed("1", store="de"), placed("2", store="de", email="bob@example.com"), placed("3"))
        send()
        ann, bob = sorted(relay.received, key=lambda each: each.recipients)
        dovecot.put(dsn(ann.message["Message-ID"], status="5.2.2", words="552 Mailbox full"))
        add(dovecot, username="oauth", password="", oauth=MICROSOFT)
        poll()
    client.post("/api/v1/feedback/postmark", json=hard_bounce("postmark", bob), headers=BEARER)
    assert ([each.delivery for each in emails()], len(endpoint.requests)) == (["bounced", "bounced", None], 2)
    assert db.session.scalars(select(Suppression.address)).all() == ["bob@example.com"]


def test_only_reports_are_taken_and_all_mail_stays_unread(dovecot, message_id, monkeypatch):
    monkeypatch.setattr(polling, "STEP_SECONDS", 0)
    messages = [
        dovecot.put(f"From: ann@example.com\nIn-Reply-To: {message_id}\n\nI am away.".encode()),
        dovecot.put(b"From: postmaster@example.net\n\nAbout somebody else's mail"),
        dovecot.put(f"From: postmaster@example.net\n\nAbout {message_id}".encode()),
        dovecot.put(b"From: ann@example.com\nContent-Type: text/plain; charset*0=a; charset*=b\n\nAn odd header"),
        dovecot.put(dsn(message_id, to="copy@example.com")),
        dovecot.put(dsn(message_id, status="5.2.2", words="552 Mailbox full") + b"a large PDF\n" * 100_000),
    ]
    mailbox = add(dovecot)
    poll()
    assert (the_email().delivery, db.session.scalar(select(Suppression)), mailbox.error) == ("bounced", None, None)
    assert ([message_id in each.body for each in unreadable.kept()], dovecot.unread()) == ([True], messages)
    poll()
    assert len(unreadable.kept()) == 1
    dovecot.put(dsn(message_id))
    poll()
    assert db.session.scalar(select(Suppression)) is not None
    assert db.session.get(LastReport, "mailbox").matched == 1


@one_database
def test_the_first_look_goes_back_a_month_and_a_rebuilt_folder_is_read_again(dovecot, message_id):
    os.utime(dovecot.put(dsn(message_id)), (long_ago := ago(days=40).timestamp(), long_ago))
    dovecot.put(dsn(message_id, action="delayed"))
    add(dovecot)
    db.session.execute(update(Mailbox).values(uid_validity=1, last_uid=99))
    poll()
    assert the_email().delivery == "delayed"


@one_database
def test_a_failed_commit_leaves_the_cursor_where_it_was(dovecot, message_id, monkeypatch):
    dovecot.put(dsn(message_id))
    add(dovecot)
    with monkeypatch.context() as patch:
        patch.setattr(polling, "take_reports", None)
        with pytest.raises(TypeError):
            poll()
    db.session.rollback()
    poll()
    assert the_email().delivery == "bounced"


@one_database
def test_starttls_and_a_folder_outside_ascii_work(dovecot, message_id):
    dovecot.make_folder(".R&APw-ck &- so")
    dovecot.put(dsn(message_id), ".R&APw-ck &- so")
    add(dovecot, port=dovecot.port, security="starttls", folder="Rück & so")
    poll()
    assert the_email().delivery == "bounced"


@one_database
def test_a_refused_token_is_replaced_once(app, dovecot, monkeypatch):
    with token_endpoint(monkeypatch) as endpoint:
        mailbox = add(dovecot, username="oauth", password="", oauth=MICROSOFT)
        poll()
        poll()
        assert (mailbox.error, len(endpoint.requests)) == (None, 2)
        add(dovecot, mailbox, password="", oauth=MICROSOFT)
        poll()
        assert mailbox.error.is_a(imap.TOKEN_REFUSED)


@one_database
@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"password": "wrong"}, imap.LOGIN_REFUSED),
        ({"password": ""}, imap.NO_PASSWORD),
        ({"folder": 'No "such"'}, imap.NO_FOLDER),
        ({}, imap.UNREACHABLE),
    ],
    ids=["password", "no password", "folder", "certificate"],
)
def test_a_mailbox_that_cannot_be_read_says_why_and_waits(mail, dovecot, monkeypatch, changes, reason):
    if not changes:
        monkeypatch.delenv("SSL_CERT_FILE")
    mailbox = add(dovecot, **changes)
    poll()
    assert (mailbox.error.is_a(reason), mailbox.due_at > clock.now() + timedelta(minutes=4)) == (True, True)
    assert [each.advice for each in findings() if each.topic == "mailbox"] == [f"{reason}."]
    assert reason in pm("doctor", status=1).output


@one_database
def test_the_demo_contacts_no_mailbox(dovecot, configure):
    mailbox = add(dovecot)
    configure(demo_token="a token")
    poll()
    assert mailbox.error == imap.IN_DEMO


def test_the_admin_tries_saves_and_removes_a_mailbox_whose_password_follows_no_other_host(admin, dovecot):
    assert "The connection works" in admin.submit(PAGE + "/new", **values(dovecot, folder="INBOX", test="yes")).words
    assert "has not been read yet" in admin.submit(PAGE + "/new", **values(dovecot, folder="INBOX")).words
    own = f"{PAGE}/{db.session.scalar(select(Mailbox.id))}"
    kept = values(dovecot, folder="INBOX", password="")
    assert "The connection works" in admin.submit(own, **kept, test="yes").words
    assert list(errors_of(admin.submit(own, **kept | {"host": "imap.example.net"}))) == ["password"]
    plain = kept | {"host": "imap.example.net", "security": "plain", "password": "x"}
    assert list(errors_of(admin.submit(own, **plain))) == ["security"]
    assert "No mailbox is read" in admin.submit(own + "/delete", confirmed="yes").words
    entries = db.session.scalars(select(AuditEntry).filter_by(kind="mailboxes").order_by(AuditEntry.id)).all()
    assert [each.action for each in entries] == ["tested", "created", "tested", "deleted"]
    assert entries[1].details["encrypted_password"] == [None, "•••"]


@pytest.mark.parametrize("login", [{"password": "the-password"}, {"password": "", "oauth": MICROSOFT}])
def test_an_export_has_no_secret_and_importing_it_keeps_the_stored_one(app, dovecot, tmp_path, login):
    before = login_of(mailbox := add(dovecot, **login))
    pm("export", tmp_path)
    text = (path := tmp_path / "setup.toml").read_text()
    assert ("[[mailboxes]]" in text, "the-password" in text, "the-app-secret" in text) == (True, False, False)
    pm("import", path)
    assert login_of(db.session.get(Mailbox, mailbox.id)) == before
    path.write_text(text.replace("127.0.0.1", "imap.example.net"))
    assert "cannot be read" in pm("import", path).output


@pytest.mark.one_database
def test_saving_a_mailbox_while_its_key_is_lost_keeps_the_password(app):
    entry = {"code": "new", "host": "imap.invalid", "username": "shop"}
    submit_mailbox(mailbox := Mailbox(), MailboxDefinition(**entry, password="the-password"))
    key, app.config["SECRET_KEY"] = app.config["SECRET_KEY"], "another key"
    submit_mailbox(mailbox, MailboxDefinition(**entry))
    app.config["SECRET_KEY"] = key
    assert login_of(mailbox).password == "the-password"


@pytest.mark.one_database
def test_saving_a_mailbox_while_its_key_is_lost_keeps_the_secret_of_its_app(app):
    entry = {"code": "new", "host": "imap.invalid", "username": "shop"}
    oauth = {"provider": "microsoft", "tenant": "example.com", "client_id": "1"}
    submit_mailbox(mailbox := Mailbox(), MailboxDefinition(**entry, oauth=oauth | {"client_secret": "the-secret"}))
    key, app.config["SECRET_KEY"] = app.config["SECRET_KEY"], "another key"
    submit_mailbox(mailbox, MailboxDefinition(**entry, oauth=oauth))
    app.config["SECRET_KEY"] = key
    assert login_of(mailbox).oauth.client_secret == "the-secret"
