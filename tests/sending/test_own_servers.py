"""A store with a mail server of its own."""

import threading
import time
import tomllib

import pytest

from pm.extensions.database import db
from pm.health.checks import findings
from pm.health.finding import Topic
from pm.outbox import reasons
from pm.outbox.protocol.claiming import anything_to_do
from pm.outbox.protocol.holds import Hold, Holds
from pm.sending.sender import send_due
from pm.setup.actions import delete_store
from pm.stores.mail_server import SHARED, Security, mail_server, save_mail_server, saved_server, server_id
from pm.stores.mail_server import MailServer as Server
from tests.support.admin import errors_of
from tests.support.builders import emails, make_rule, make_store, placed, report, send, set_settings
from tests.support.commands import pm
from tests.support.mail import MailServer
from tests.support.oauth import MICROSOFT
from tests.support.servers import free_port

PATH = "/settings/mail-server?store=de"


@pytest.fixture
def store(mail):
    make_rule()
    return make_store("de")


@pytest.fixture
def own(store):
    with MailServer() as server:
        give(store, server.port)
        yield server


def give(store, port):
    save_mail_server(Server("127.0.0.1", port, Security.PLAIN, store_id=store.id))
    db.session.commit()


def queue(code, count, start=0):
    addresses = [f"{code}{number}@shop{number % 3}.example" for number in range(start, start + count)]
    report(*(placed(address, email=address, store=code) for address in addresses))
    return sorted(addresses)


def states(store):
    return {(email.status, email.attempts) for email in emails() if email.store_id == store.id}


def test_each_stores_mail_leaves_through_its_server(mail, own):
    shared, german = queue("default", 7), queue("de", 7)
    send_due()
    assert (sorted(mail.recipients), sorted(own.recipients)) == (shared, german)


@pytest.mark.parametrize("trouble", ["down", "454 Throttling failure", "550 5.1.1 User unknown"])
def test_one_servers_outage_holds_no_others_mail_and_outlasts_its_acceptances(mail, own, store, trouble):
    if trouble == "down":
        give(store, free_port())
    own.on["RCPT"] = trouble
    german, shared = queue("de", 22), queue("default", 3)
    send_due()
    assert not anything_to_do()
    shared += queue("default", 1, start=3)
    assert anything_to_do()
    send_due()
    assert (sorted(mail.recipients), states(store)) == (shared, {("pending", 0)})
    assert list(Holds().outages) == [server_id(store.id)]
    (banner,) = (each for each in findings() if each.topic == Topic.OUTAGE)
    assert (banner.about, "only Store de" in banner.words) == ({"store": "de"}, True)

    own.on.clear()
    give(store, own.port)
    send()
    assert (sorted(own.recipients), Holds().outages) == (german, {})


@pytest.mark.one_database
def test_a_server_that_does_not_answer_holds_no_others_mail_even_past_the_end_of_the_run(mail, own, monkeypatch):
    monkeypatch.setattr("pm.sending.lane.STALL_SECONDS", 0)
    all_sent = threading.Event()
    own.on["DATA"] = lambda _address: None if all_sent.wait(20) else "554 The other server's mail was held"
    mail.on["DATA"] = lambda _address: all_sent.set() if len(mail.received) == 12 else time.sleep(0.1)
    queue("de", 1), queue("default", 12)
    send_due(seconds=0.4)
    assert {email.status for email in emails()} == {"sent"}


@pytest.mark.one_database
def test_two_slow_servers_do_not_keep_each_other_going_past_the_end_of_the_run(mail, own, monkeypatch):
    monkeypatch.setattr("pm.sending.lane.STALL_SECONDS", 0)
    set_settings(smtp_connections=1)
    own.on["DATA"] = mail.on["DATA"] = lambda _address: time.sleep(0.1)
    queue("de", 20), queue("default", 20)
    send_due(seconds=0.2)
    assert max(len(mail.received), len(own.received)) < 20


@pytest.mark.one_database
def test_draining_goes_on_for_the_other_servers_and_doctor_names_the_store(mail, store):
    give(store, free_port())
    set_settings(batch_size=2)
    queue("de", 3)
    shared = queue("default", 5)
    assert reasons.UNREACHABLE in pm("send", "--drain").stderr
    assert sorted(mail.recipients) == shared
    assert f"Store de: {reasons.UNREACHABLE}" in pm("doctor", status=1).output


@pytest.mark.one_database
def test_a_store_with_its_own_server_needs_no_shared_one(own, configure):
    configure(smtp_url=None)
    queue("default", 1)
    german = queue("de", 1)
    send_due()
    assert (own.recipients, list(Holds().stores.values())) == (german, [Hold.NO_MAIL_SERVER])


def test_deleting_a_store_deletes_its_server(own, store):
    store_id = store.id
    delete_store(store)
    assert saved_server(store_id) is None


@pytest.mark.one_database
def test_the_admin_gives_a_store_a_server_and_takes_it_away_with_the_waiting_mail(admin, mail, store):
    admin.submit(PATH, host="127.0.0.1", port=free_port(), security="plain")
    german = queue("de", 1)
    send_due()
    assert reasons.UNREACHABLE in admin.get("/log").text
    assert mail_server().port == mail.port
    for _twice in range(2):
        admin.submit(f"/settings/mail-server/stores/{store.id}/remove", confirmed="yes")
    send_due()
    assert (mail.recipients, server_id(store.id)) == (german, SHARED)


@pytest.mark.one_database
def test_a_store_does_not_get_the_shared_servers_password(admin, store, configure):
    configure(smtp_url=None)
    form = {"host": "127.0.0.1", "port": 25, "security": "plain", "username": "shop"}
    admin.submit("/settings/mail-server", password="open sesame", **form)
    assert list(errors_of(admin.submit(PATH, **form))) == ["password"]


def load(folder, line, status=0):
    (path := folder / "in.toml").write_text(f'[[stores]]\ncode = "de"\n{line}\n')
    result = pm("import", str(path), status=status)
    db.session.commit()
    return result.output


def table(values):
    return "{ " + ", ".join(f'{name} = "{value}"' for name, value in values.items()) + " }"


@pytest.mark.one_database
@pytest.mark.parametrize("login", ['password = "the-app-secret"', f"oauth = {table(MICROSOFT)}"])
def test_the_set_up_file_keeps_the_secrets_that_an_export_leaves_out(store, tmp_path, login):
    load(tmp_path, f'mail_server = {{ host = "SMTP.example.com", username = "shop@example.com", {login} }}')
    server = mail_server(store.id)
    assert (server.host, server.port, server.security) == ("smtp.example.com", 587, Security.STARTTLS)
    pm("export", str(tmp_path))
    text = (exported := tmp_path / "setup.toml").read_text()
    assert tomllib.loads(text)["stores"][1]["mail_server"]["host"] == server.host
    assert "the-app-secret" not in text
    pm("import", str(exported))
    load(tmp_path, "")
    assert mail_server(store.id) == server

    load(tmp_path, "mail_server = false")
    assert server_id(store.id) == SHARED
    assert "cannot sign in" in pm("import", str(exported)).output


@pytest.mark.one_database
@pytest.mark.parametrize(
    ("keys", "place"),
    [
        ("port = 70000", "mail_server.port"),
        ('password = "p"', "mail_server.username"),
        (f'username = "a", security = "plain", oauth = {table(MICROSOFT)}', "mail_server.security"),
        ('username = "a", oauth = { provider = "microsoft", client_id = "a" }', "mail_server.oauth.tenant"),
        ('username = "a", oauth = { provider = "google", tenant = "a" }', "mail_server.oauth"),
    ],
)
def test_a_server_that_cannot_work_is_refused_with_its_place(app, tmp_path, keys, place):
    assert f'stores "de", {place}:' in load(tmp_path, f'mail_server = {{ host = "a.example", {keys} }}', status=1)
