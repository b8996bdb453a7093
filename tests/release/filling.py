"""A small shop that has used every feature, and so has a row in every table. Some of its work is unfinished."""

import io
from pathlib import Path

import pytest
from sqlalchemy import select

from pm import clock
from pm.accounts import submissions
from pm.accounts.password_resets import ask_for_link
from pm.accounts.sign_in import authenticate
from pm.accounts.single_sign_on import save_provider
from pm.documents.actions import delete_document
from pm.documents.uploads import add_uploads
from pm.extensions.database import Model, connection, db, replacing
from pm.feedback.actions import renew_secret, take_reports
from pm.feedback.reading import Contents, Unreadable
from pm.health.job_runs import note_run
from pm.health.models import DailyReport
from pm.intake.packages.actions import request_batches
from pm.intake.platforms.parent_skus import remember
from pm.intake.polling.schedule import start_history
from pm.order_files import uploads
from pm.outbox import reasons
from pm.outbox.actions import resume_restored
from pm.outbox.relay_trouble import outages, refusals
from pm.outbox.suppression import suppress
from pm.privacy.actions import erase
from pm.recalls.actions import answer, set_corrected
from pm.retention.pruning import prune
from pm.rules.ruleset import rule_named
from pm.setup.actions import delete_source, import_file, switch_rules_off
from pm.stores.lookup import store_named
from pm.stores.mail_server import SHARED, MailServer, Security, mail_server, save_mail_server
from pm.stores.oauth import tokens as oauth_tokens
from pm.stores.oauth.apps import OAuthApp
from pm.stores.sources import set_credentials
from tests.support import builders as build
from tests.support import delivery, mailings, oauth, recalls, shops, webhooks
from tests.support.admin import make_user
from tests.support.api import make_token
from tests.support.buyer_page import links_in
from tests.support.packages import Package
from tests.support.pictures import make_picture
from tests.support.sign_in import give_two_factor, running_provider

SETUP = """
mailboxes = [{ code = "bounces", host = "imap.example", username = "bounces", password = "the-password" }]

[[templates]]
code = "recall"
subject = "Please stop using your kettle"
sections = [{ type = "picture", picture = "kettle", alt = "The kettle" }, { type = "text", text = "It can **leak**." }]
variants = [{ locale = "de", subject = "Rückruf", texts.text.text = "Er kann **auslaufen**." }]

[[templates]]
code = "tips"
subject = "Tips for your lamp"
format = "markdown"
body = "Read [its manual]({{ order.documents_url }})."

[[rules]]
code = "recall"
active = false
skus = "KETTLE"
when = [{ field = "item.attributes.lot", in = ["L-7"] }]
email = { trigger = "order.placed", template = "recall", choices = ["repair", "refund"] }

[[rules]]
code = "lamps"
skus = "LAMP"
email = { trigger = "order.placed", template = "tips", documents = ["manual"], files = "links" }

[[rules]]
code = "tips"
email = { trigger = "email.sent", after = "lamps", template = "tips", delay_minutes = 10080 }
"""


def fill(app, server, folder):
    client = app.test_client()
    owner = set_up_accounts()
    document = set_up_shop(server, folder)
    prune_an_old_email()
    send_and_revise(server, document)
    run_a_recall(server)
    leave_a_follow_up_waiting(client, server)
    connect_shops(client)
    leave_work_unfinished(owner)
    assert [
        table.name for table in Model.metadata.sorted_tables if not connection().execute(select(table)).first()
    ] == []


def set_up_accounts():
    owner = make_user(email="owner@example.com")
    authenticate(owner.email, "a wrong password", "192.0.2.1")
    give_two_factor(careful := make_user(email="careful@example.com"))
    ask_for_link(careful.email, "192.0.2.1")
    make_token(name="helpdesk")
    with running_provider() as provider:
        save_provider("Company", provider.issuer, "pm", "the-client-secret")
    return owner


def set_up_shop(server, folder):
    save_mail_server(MailServer("127.0.0.1", server.port, Security.PLAIN))
    german = build.make_store("de", name="Werkzeug Müller", locale="de_DE", currency="EUR", timezone="Europe/Berlin")
    german.footer, german.footers = "[Impressum](https://shop.example/impressum)", {"en": "*Tools* since 1920"}
    build.set_settings(sender_email="shop@example.com", smtp_connections=1)
    build.set_settings(german, sender_email="laden@example.com")
    document = build.make_document(files={"": mailings.pdf("en"), "de": mailings.pdf("de")})
    template = build.make_template(variants=[{"locale": "de", "subject": "Bestellung", "body": "<p>Grüße</p>"}])
    block = {"shows_block": True, "block_id": build.make_block().id}
    build.make_rule(template=template, pdfs={"Prüfung.pdf": build.PDF}, document_kinds=["safety"], **block)
    later = build.make_rule("later", "SAW", optional=True, repeat_days=30, hours={"days": ["mon"]})
    switch_rules_off([later.id])
    build.make_document("manual", "LAMP", "manual")
    delete_document(build.make_document("outdated"))
    make_picture("kettle")
    (setup := Path(folder, "setup.toml")).write_text(SETUP)
    import_file(setup)
    resume_restored(build.ago(days=30))
    return document


def prune_an_old_email():
    build.report(build.placed("old", email="old@example.com"))
    build.send()
    build.change_emails(finished_at=build.ago(days=100))
    list(prune())


def send_and_revise(server, document):
    server.on["RCPT"] = lambda address: "550 5.1.1 unknown" if address.startswith("gone") else None
    build.report(*(build.placed(name, email=f"{name}@example.com", store="de") for name in ("ann", "gone", "erased")))
    build.send()
    erase("erased@example.com")
    suppress("weary@example.com", reasons.UNSUBSCRIBED, store_named("de").id)
    mailings.revise(document, "de", "revised")


def run_a_recall(server):
    """Di's kettle is repaired, Ed wants a refund, Flo has not answered, and Gus's email bounced."""
    rule, kettle = rule_named("recall"), build.line("KETTLE", attributes={"lot": "L-7"})
    for name in ("di", "ed", "flo", "gus"):
        mailings.load(name, customer=recalls.customer(name, last_name="van der Lee"), lines=[kettle])
    mailings.queued(rule)
    build.send()
    renew_secret()
    (di,), (gus,) = recalls.mail_to(server, "di"), recalls.mail_to(server, "gus")
    reports = [delivery.about(di, "delivered"), delivery.about(gus, "hard_bounce", delivery.NO_SUCH_USER)]
    take_reports("ses", Contents(reports, [Unreadable("The body is not valid JSON.", "{")]))
    answer(repaired := recalls.buyer(rule, "di"), "repair")
    set_corrected(repaired, {line.id: line.units for line in repaired.lines}, "owner@example.com")
    answer(recalls.buyer(rule, "ed"), "refund")
    assert recalls.totals(rule)


def leave_a_follow_up_waiting(client, server):
    """And the webhook's message about the email before it."""
    with webhooks.Receiver() as receiver:
        receiver.status = 503
        webhooks.make_webhook(receiver.url, events=["email.sent"])
        build.report(build.placed("hal", "LAMP", email="hal@example.com"))
        build.send()
        webhooks.post_due()
    assert receiver.received
    page = client.get(links_in(server.received[-1].html)[0])
    assert client.get(links_in(page.text)[0]).data == build.PDF


def connect_shops(client):
    magento = shops.connect("magento", api_url="https://shop.example")
    set_credentials(magento, {"access_token": "the-access-token"})
    start_history(magento)
    shops.deliver(client, "magento", "order", shops.magento_order(items=[shops.magento_item(sku="NAIL")]))
    shops.deliver(client, "magento", "order", b"unreadable \xff")
    shops.deliver(client, "magento", "order", shops.magento_order(), secret="a wrong secret")
    remember(magento.id, {"1": "NAIL"})
    uploads.keep_upload(magento.id, "orders.csv", io.BytesIO(b"order,email,sku\n7,cy@example.com,SAW\n"))
    (package := Package(client)).beat()
    request_batches(package.source, "orders")
    delete_source(build.make_source("closed"))


def leave_work_unfinished(owner):
    """Ann's email about the revision waits, and so does Bo's first, since the mail server is down."""
    mailings.queued(rule_named("solvents"), outdated=True)
    build.report(build.placed("bo", email="bo@example.com"), build.shipped("not yet here", "1"))
    add_uploads(owner.id, "safety", [("SAW_de.pdf", io.BytesIO(mailings.pdf("saw")))], lambda _sku: True)
    submissions.begin(key := submissions.key_of("a posted form"), None)
    submissions.finish(key, "a posted form", {"status": 302})
    submissions.keep_form("an unsaved form", owner.id, {"name": "Drills"})
    with pytest.MonkeyPatch.context() as patch, oauth.token_endpoint(patch):
        oauth_tokens.access_token(OAuthApp(**oauth.MICROSOFT), "shop@example.com")
    connection().execute(replacing(DailyReport, "day"), {"day": clock.now().toordinal()})
    outages.note_outage(reasons.UNREACHABLE, mail_server())
    refusals.note([build.emails()[-1].id], SHARED, mailbox=False)
    note_run("send")
    db.session.commit()
