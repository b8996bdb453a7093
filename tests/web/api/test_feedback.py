import pytest
from sqlalchemy import select, update
from sqlalchemy.exc import OperationalError

from pm.extensions.database import db
from pm.feedback import unreadable
from pm.feedback.models import UnreadableReport
from pm.feedback.relays import RELAYS
from pm.outbox.history import log, proof
from pm.outbox.suppression import Suppression
from pm.privacy.actions import erase, export
from pm.retention.pruning import prune
from tests.support.builders import PDF, ago, make_rule, placed, report, send, the_email
from tests.support.delivery import BEARER, NO_SUCH_USER, SECRET, hard_bounce, sns

URL = "/api/v1/feedback/"
PAGE = "/settings/mail-server"


@pytest.fixture(autouse=True)
def secret(configure):
    configure(feedback_secret=SECRET)


@pytest.fixture
def sent(mail):
    mail.on["DATA"] = "250 Ok 0100-abc"
    make_rule(pdfs={"sheet.pdf": PDF})
    report(placed())
    send()
    return mail.only


@pytest.mark.parametrize("relay", RELAYS)
def test_a_relays_bounce_reaches_the_log_the_proof_and_the_suppressions(client, sent, relay):
    reply = client.post(URL + relay, json=hard_bounce(relay, sent), auth=("anyone", SECRET))
    assert (reply.status_code, reply.json) == (200, {"reports": 1, "matched": 1, "unreadable": 0})
    assert {list(entry.items())[-1] for entry in (*log.entries(), *proof.entries())} == {("delivery", "bounced")}
    assert db.session.scalar(select(Suppression.reason)) == f"The email bounced: {NO_SUCH_USER}"


def test_ses_needs_only_the_id_of_its_reply(client, sent):
    notice = {
        "notificationType": "Delivery",
        "mail": {"messageId": "0100-abc"},
        "delivery": {"recipients": sent.recipients},
    }
    client.post(URL + "ses/", json=sns(notice), content_type="text/plain", headers=BEARER)
    assert the_email().delivery == "delivered"


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer wröng", "Basic !!", "Basic Og==", "Digest a=b"])
@pytest.mark.parametrize("secret_in_force", [SECRET, None])
def test_without_the_secret_the_answer_is_a_basic_challenge(client, configure, header, secret_in_force):
    configure(feedback_secret=secret_in_force)
    reply = client.post(URL + "ses", json={}, headers={"Authorization": header})
    assert (reply.status_code, reply.headers["WWW-Authenticate"]) == (401, 'Basic realm="Delivery reports"')
    assert not unreadable.kept()


@pytest.mark.parametrize("relay", RELAYS)
@pytest.mark.parametrize("failing", ["pm.web.api.feedback.is_report_secret", "pm.feedback.actions.apply_reports"])
def test_in_a_database_outage_each_relay_is_asked_to_try_again(client, monkeypatch, relay, failing):
    def fail(_):
        raise OperationalError("", {}, Exception("away"))

    monkeypatch.setattr(failing, fail)
    reply = client.post(URL + relay, json=[], headers=BEARER)
    assert (reply.status_code, reply.headers["Retry-After"]) == (429 if relay == "brevo" else 503, "5")


def test_a_batch_past_the_limit_is_refused_whole(client):
    reply = client.post(URL + "sendgrid", json=[1] * 10_001, headers=BEARER)
    assert (reply.status_code, "10,000" in reply.json["detail"], unreadable.kept()) == (413, True, [])


def test_a_malformed_event_is_kept_and_shown_and_the_rest_of_its_batch_counts(client, admin, sent):
    batch = [{"email": "bob@example.com", "x": "<b>\x00"}, {"event": "delivered", "email": "x@example.com"}]
    reply = client.post(URL + "sendgrid", json=batch + hard_bounce("sendgrid", sent), headers=BEARER)
    assert reply.json == {"reports": 2, "matched": 1, "unreadable": 1}
    assert "1 report could not be read" in admin.get(PAGE).words
    words = admin.get("/settings/delivery-reports/unreadable").words
    assert "event: Field required" in words
    assert "<b>" in words
    admin.post(f"/settings/delivery-reports/unreadable/{unreadable.kept()[0].id}/discard")
    assert not unreadable.kept()


def test_unreadable_reports_are_limited_erased_and_pruned(client):
    client.post(URL + "brevo", json=[1] * 99, headers=BEARER)
    client.post(URL + "brevo", json=[1, {"to": "Bob@example.com"}], headers=BEARER)
    assert (len(unreadable.kept()), len(export("bob@example.com")["unreadable_reports"])) == (100, 1)
    erase("bob@example.com")
    assert len(unreadable.kept()) == 99
    db.session.execute(update(UnreadableReport).values(at=ago(days=15)))
    list(prune())
    assert not unreadable.kept()


@pytest.mark.parametrize(("host", "is_link"), [("sns.eu-west-1.amazonaws.com", True), ("sns.example", False)])
def test_the_admin_sees_the_address_to_confirm_and_only_amazons_is_a_link(client, admin, host, is_link):
    url = f"https://{host}/?Action=ConfirmSubscription"
    client.post(URL + "ses", json={"Type": "SubscriptionConfirmation", "SubscribeURL": url}, headers=BEARER)
    page = admin.get(PAGE).html
    assert page.css_first("#confirmation").attributes["value"] == url
    assert bool(page.css(f'a[href="{url}"]')) == is_link


def test_the_admin_makes_the_secret_and_sees_it_once(client, admin, configure):
    configure(feedback_secret=None)
    page = admin.post("/settings/delivery-reports/secret", data={"relay": "brevo"}).html
    made = page.css_first("#report-secret").attributes["value"]
    assert page.css_first("#report-address").attributes["value"].endswith(f"pm:{made}@localhost{URL}brevo")
    assert "Replace the secret?" in admin.post("/settings/delivery-reports/secret").text
    assert client.post(URL + "brevo", json=[], auth=("pm", made)).status_code == 200
    page = admin.get(PAGE)
    assert made not in page.text
    assert "Last report from Brevo" in page.words
    assert "In Brevo" in page.words
    configure(feedback_secret=SECRET)
    assert client.post(URL + "brevo", json=[], auth=("pm", made)).status_code == 401


def test_pages_say_accepted_until_a_report_comes_and_then_give_the_servers_words(client, admin, sent):
    email = the_email()
    pages = ("/log", f"/log/{email.id}", f"/orders/{email.order_id}", f"/proof/orders/{email.order_id}")
    assert not any("delivered" in admin.get(page).words.lower() for page in pages)
    client.post(URL + "postmark", json=hard_bounce("postmark", sent), headers=BEARER)
    for page in (*pages, "/log?status=bounced"):
        words = admin.get(page).words
        assert ("Bounced" in words, NO_SUCH_USER in words) == (True, True), page


def test_the_relays_headers_are_set_only_once_there_is_a_secret(configure, request):
    configure(feedback_secret=None)
    assert "X-SMTPAPI" not in request.getfixturevalue("sent").message
