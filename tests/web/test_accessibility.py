"""Every page goes through axe. The URL map and the templates say which there are, so that none can be forgotten."""

import re
from io import BytesIO

import pytest
from flask import template_rendered
from sqlalchemy import func, select

from pm.accounts.actions import role_named
from pm.accounts.first_admin import setup_path
from pm.accounts.tokens import add_token
from pm.extensions.database import Model, db
from pm.feedback.mailboxes.actions import submit_mailbox
from pm.feedback.mailboxes.definition import MailboxDefinition
from pm.feedback.models import Mailbox
from pm.orders.models import Order
from pm.outbox import reasons
from pm.outbox.suppression import suppress
from pm.rendering.links import Link
from pm.rendering.opt_out import Subscriber, opt_out_url
from tests.content.test_notices import write as write_notice
from tests.support.browser import PHONE, WIDE, check_accessibility, check_width, sign_in_browser
from tests.support.builders import PDF, make_block, make_document, make_rule, placed, report, send, shipped
from tests.support.mailings import counted, queued
from tests.support.order_files import ORDERS
from tests.support.pictures import make_picture
from tests.support.shops import connect, deliver
from tests.support.webhooks import make_webhook

pytestmark = pytest.mark.one_database

# They need the demo, Redis, a link, a code or a provider, and go through axe in the tests of those.
ELSEWHERE = (
    "two_factor/",
    "sign_in/code.html",
    "sign_in/new_password.html",
    "users/link.html",
    "demo/",
    "rq_dashboard/base.html",
    "buyer/answer.html",
)
TABLE_OF = {
    "mailbox_id": "mailboxes",
    "message_id": "webhook_messages",
    "entry_id": "audit_entries",
    "notification_id": "deliveries",
    "upload_id": "document_uploads",
}
POST = """([action, fields]) => {
    const form = Object.assign(document.createElement("form"), { method: "post", action });
    fields.csrf_token = document.querySelector("[name=csrf_token]").value;
    for (const [name, value] of Object.entries(fields))
        form.append(Object.assign(document.createElement("input"), { name, value }));
    document.body.appendChild(form).submit();
}"""


def page_templates(app):
    """Those that are a whole document, or extend one, and that no other extends."""
    sources = {name: app.jinja_loader.get_source(app.jinja_env, name)[0] for name in app.jinja_loader.list_templates()}
    frames = {name for source in sources.values() for name in re.findall(r'{% extends "(.+?)"', source)}
    pages = {name for name, source in sources.items() if re.search("{% extends |<!doctype", source)} - frames
    return {name for name in pages if not name.startswith(("mail/", *ELSEWHERE))}


def fill_shop(admin, client):
    """Makes a row of every kind. It gives a mailing that was sent, since the newest is only counted."""
    make_webhook()
    add_token("helpdesk", role_named("support"))
    make_document()
    make_picture()
    rule = make_rule(pdfs={"sheet.pdf": PDF}, document_kinds=["safety"], shows_block=True, block_id=make_block().id)
    report(placed("1"), placed("2", email="no address"), shipped("waits"))
    send()
    report(placed("3", "GLUE"), placed("4"))
    suppress("bob@example.com", reasons.UNSUBSCRIBED)
    submit_mailbox(Mailbox(), MailboxDefinition(code="new", host="imap.invalid", username="shop", password="x"))
    connect("woocommerce")
    deliver(client, "woocommerce", "order.created", {"id": 8})
    admin.submit("/past-orders", source="shop", file=(BytesIO(ORDERS.encode()), "orders.csv"))
    admin.submit("/documents/upload", kind="safety", files=(BytesIO(PDF), "GLUE_de.pdf"))
    sent_mailing = queued(make_rule("recall", choices=["repair"]))
    counted(rule)
    return sent_mailing


def newest(name):
    table = Model.metadata.tables[TABLE_OF.get(name) or f"{name.removesuffix('_id')}s"]
    return db.session.scalar(select(func.max(table.c.id)))


def pages_to_get(app, admin):
    """An address for each route that answers GET with a page, on the newest rows."""
    for rule in app.url_map.iter_rules():
        if "GET" in rule.methods and all(name.endswith("_id") for name in rule.arguments) and rule.rule[:4] != "/api":
            path = rule.build({name: newest(name) for name in rule.arguments})[1]
            if hasattr(response := admin.get(path), "html") and response.status_code == 200:
                yield path


@pytest.mark.slow
def test_axe_finds_nothing_serious_on_any_page_and_none_is_wider_than_a_phone(app, page, mail, sign_in, configure):
    shown = set()

    def note(_app, template, **_):
        shown.add(template.name)

    def check(path, **fields):
        with template_rendered.connected_to(note, app), page.expect_navigation():
            page.evaluate(POST, [path, fields]) if fields else page.goto(path)
        check_accessibility(page)
        page.set_viewport_size(PHONE)
        check_width(page)
        page.set_viewport_size(WIDE)

    for path in ("/login", setup_path(), opt_out_url("", Subscriber("ann@example.com", 1, "en"))):
        check(path)
    admin = sign_in()
    sign_in_browser(page, app, admin.user)
    sent_mailing = fill_shop(admin, app.test_client())
    for path in [*pages_to_get(app, admin), f"/mailings/{sent_mailing.id}", "/rq/", "/missing"]:
        check(path)
    for path in ("/log/resend", "/log/cancel"):
        check(path, ids=newest("email_id"))
    for path in ("/rules/off", "/rules/delete"):
        check(path, ids=newest("rule_id"))
    check(f"/sources/{newest('source_id')}/embed-secret", back="/")
    check(f"/webhooks/{newest('webhook_id')}/secret", confirmed="yes")
    check("/settings/delivery-reports/secret", relay="ses")
    write_notice(admin)
    link = Link.to(db.session.get(Order, newest("order_id")), newest("rule_id"), "en")
    for path in (
        "/api/v1/docs",
        "/coverage/by/category",
        f"/my/{link.signed()}",
        "/my/cut",
        "/notice/default/kettle",  # not last, since the next post needs the CSRF token of an admin's page
        f"/notices/{newest('template_id')}",
        f"/templates/{newest('template_id')}/history",
    ):
        check(path)
    check("/privacy/erase", address="ann@example.com")
    check("/stores/999", form_name="admin.stores.StoreForm", name="A store that was deleted")
    configure(smtp_url=None)
    check("/settings/mail-server")
    assert page_templates(app) - shown == set()
