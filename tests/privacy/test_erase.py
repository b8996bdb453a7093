import io
import re
import zlib

import pytest
import time_machine
from sqlalchemy import select, update

from pm import clock
from pm.accounts import audit
from pm.extensions.database import Model, connection, db
from pm.feedback.actions import take_reports
from pm.feedback.reading import Contents, Unreadable
from pm.mailings import buyers
from pm.mailings.actions import confirm, plan
from pm.mailings.queueing import scan
from pm.order_files import uploads
from pm.order_files.models import Load
from pm.orders.loading import load_orders
from pm.orders.models import Order, OrderEvent
from pm.orders.schema import OrderSnapshot
from pm.outbox import reasons
from pm.outbox.by_hand.changes import resend, resend_to
from pm.outbox.delivery.report import Report, ReportKind
from pm.outbox.models import Email
from pm.outbox.suppression import Suppression, suppress
from pm.privacy import actions
from pm.privacy.actions import erase
from pm.privacy.export import all_held_on
from pm.rendering.opt_out import Subscriber, opt_out_url
from pm.stores.lookup import find_store, source_named
from tests.support.builders import (
    PDF,
    ago,
    emails,
    event,
    line,
    make_rule,
    order,
    placed,
    report,
    send,
    set_settings,
    shipped,
    the_email,
)
from tests.support.commands import pm
from tests.support.delivery import token_of
from tests.support.mailings import proofs, queued, walked
from tests.support.shops import connect, deliver, orders, shopify_order
from tests.support.webhooks import make_webhook

ADDRESS = "Zoë.Quist@Bücher.example"
PLAIN = "zelda.quist@example.com"
TRACES = re.compile("quist|zelda|tracking-77", re.IGNORECASE)
HEADER, HER_ROW = "order,email,first_name,last_name,sku\n", f"filed,{PLAIN},Zelda,Quist,OLD\n"
TRACKING = [{"carrier": "DHL", "number": "TRACKING-77", "url": "https://dhl.example/TRACKING-77"}]


def hers(id, *skus, email=PLAIN, **values):
    lines = [line(sku, sku, attributes={"engraving": "Zelda"}) for sku in skus or ["SOLV-5"]]
    customer = {"email": email, "first_name": "Zelda", "last_name": "af Quist"}
    customer |= {"phone": "1-800-ZELDA", "address": ["Zelda Quist", "1 Elm Road"], "accepts_marketing": True}
    return order(id, lines=lines, customer=customer, attributes={"ship_to": "Zelda Quist"}, **values)


def buys(*args, **values):
    return event("order.placed", hers(*args, **values))


def load(*views):
    store_id = find_store("default").id
    load_orders(source_named("shop").id, [(OrderSnapshot.model_validate(view), store_id, None) for view in views])
    db.session.commit()


def upload(rows):
    return uploads.keep_upload(source_named("shop").id, "orders.csv", io.BytesIO((HEADER + rows).encode())).id


def text_of(column, value):
    return repr(zlib.decompress(value) if str(column) == "load_parts.content" else value)


def columns():
    return [column for table in Model.metadata.sorted_tables for column in table.c]


def columns_that_know_her():
    db.session.commit()
    return {
        str(column)
        for column in columns()
        if any(TRACES.search(text_of(column, value)) for value in connection().scalars(select(column)))
    }


def tables_that_know_her():
    return {column.partition(".")[0] for column in columns_that_know_her()}


@pytest.fixture
def filled(mail, client, monkeypatch):
    """Leaves her traces in every place that can hold any, beside another buyer's."""
    mail.on["DATA"] = lambda address: f"250 2.0.0 queued for <{address}>"
    rule = make_rule(pdfs={"sheet.pdf": PDF})
    make_rule("later", "LATE", delay_minutes=60)
    report(buys("sent", "SOLV-5", "LATE", email=PLAIN.upper()), shipped("sent", tracking=TRACKING))
    report(shipped("sent", id="S2", lines=[{"line_id": "LATE", "attributes": {"serial": "ZELDA-1"}}]))
    report(buys("corrected"), placed("ann's"), placed("mistyped", email="bob@example.com"))
    report(shipped("unknown", tracking=[{"url": f"https://dhl.example/?to={PLAIN}"}]))
    resend_to(emails()[-3], "zelda@elsewhere.example")
    resend_to(emails()[-1], PLAIN)
    send()
    resend_to(emails()[-1], "bob@example.com")

    load(hers("loaded", "OLD"), order("zz", "OLD", email="zz@example.com"))
    recall = make_rule("recall", "OLD")
    queued(recall)
    send()
    mail.on["RCPT"] = lambda address: f"550 5.1.1 <{address}> unknown" if address == PLAIN else None
    report(buys("refused"))
    send()
    suppress(PLAIN, reasons.ADDED_BY_ADMIN.with_detail("Ms Quist rang"), find_store("default").id)
    audit.record("exported", "emails", filter={"q": PLAIN})

    db.session.get(Load, upload(HER_ROW)).columns = {PLAIN: "email"}  # her row, taken for the headings
    for rows in (HER_ROW, f"{HER_ROW}broken,{PLAIN},Zelda,Quist,\n", "theirs,ann@example.com,Ann,Lee,OLD\n"):
        uploads.check(upload(rows))
    connect("shopify")
    deliver(client, "shopify", "orders/create", shopify_order(email=PLAIN, line_items="unreadable"))
    monkeypatch.setattr(buyers, "ORDERS_PER_STEP", 1)
    mailing = plan(make_rule("second", rule.skus))
    next(step for step in scan(mailing.id) if mailing.last_email_key == PLAIN)
    return mailing


def test_after_erasing_no_table_holds_the_address_or_the_name(filled):
    assert tables_that_know_her() == {
        *("orders", "order_lines", "order_events", "emails", "attempts", "proofs", "suppressions", "mailings"),
        *("deliveries", "loads", "load_parts", "audit_entries", "order_name_keys", "order_lot_keys"),
    }
    others = all_held_on("ann@example.com")
    assert others["uploads"]
    erase(PLAIN.title())

    assert tables_that_know_her() == set()
    assert all_held_on("ann@example.com") | {"exported_at": None} == others | {"exported_at": None}
    for _ in range(2):  # she was in the first count, so it asks again
        assert confirm(walked(filled), "ann")
    walked(filled)
    assert tables_that_know_her() == set()
    assert {each.recipient for each in emails() if each.mailing_id == filled.id} >= {"ann@example.com"}


@pytest.mark.one_database
def test_the_columns_marked_personal_are_those_that_hold_her_data_until_she_is_erased(filled, mail):
    connection().execute(update(OrderEvent).filter_by(external_id="sent").values(error="Cannot match Zelda"))
    connection().execute(
        update(Order).filter_by(external_id="sent").values(imported_units={"late": {"lot": ["Zelda"]}})
    )
    make_webhook()
    audit.record("looked up", "orders", PLAIN)
    delivered = [Report(ReportKind.DELIVERED, PLAIN, f"250 <{PLAIN}>", token_of(each)) for each in mail.received]
    take_reports("ses", Contents(delivered, [Unreadable("No JSON", PLAIN)]))
    connection().execute(update(Email).filter_by(recipient=PLAIN).values(early_reports=[{"recipient": PLAIN}]))
    marked = {str(column) for column in columns() if column.info.get("personal")}
    assert columns_that_know_her() == marked - {"orders.accepts_marketing"}  # it holds no text
    erase(PLAIN)
    assert columns_that_know_her() == set()


def test_erasing_cancels_what_waits_and_keeps_the_record_of_what_went(mail):
    make_rule(pdfs={"sheet.pdf": PDF})
    make_rule("later", delay_minutes=60)
    report(buys("1"))
    send()
    erase(PLAIN)
    assert [(each.status, each.error) for each in emails()] == [("sent", None), ("cancelled", reasons.ERASED)]
    assert [(each.order_number, each.file_name, each.reply) for each in proofs()] == [("1", "sheet.pdf", "250")]

    resend(Email.id > 0)
    send()
    assert len(mail.received) == 1


@pytest.mark.parametrize("pruned", [False, True])
def test_neither_a_replayed_event_nor_a_second_load_undoes_it(mail, client, tmp_path, pruned):
    make_rule()
    make_rule("shipping", trigger="shipment.created")
    with time_machine.travel(ago(days=3)):
        history = [buys("dated", placed_at=clock.now()), buys("undated"), shipped("dated", tracking=TRACKING)]
        report(*history)
        load(hers("loaded"))
        send()
    if pruned:
        set_settings(log_retention_days=1, order_retention_days=1)
        pm("prune")
        assert not orders()
    erase(PLAIN)

    receipts = report(*history, event("order.updated", hers("undated")), shipped("undated", tracking=TRACKING))
    receipts += report(buys("never seen", placed_at=ago(days=9)))
    load(hers("loaded"), hers("in another file"), hers("dated in a file", placed_at=ago(days=9)))
    (tmp_path / "orders.csv").write_text(HEADER + HER_ROW)
    pm("orders", "import", tmp_path / "orders.csv", "--source", "shop")
    connect("shopify")
    for unreadable in ({}, {"line_items": "unreadable"}):
        deliver(client, "shopify", "orders/create", shopify_order(email=PLAIN, **unreadable))

    assert tables_that_know_her() == set()
    assert [receipt.queued for receipt in receipts if receipt.queued] == []


@pytest.mark.one_database
def test_a_new_purchase_after_erasing_gets_its_email(mail):
    make_rule()
    report(buys("1"))
    erase(PLAIN)
    report(buys("2", placed_at=clock.now()), buys("3"))
    send()
    assert mail.recipients == [PLAIN, PLAIN]


@pytest.mark.one_database
def test_an_opt_out_outlasts_erasing_and_an_old_link_does_not_bring_the_address_back(mail, client, admin):
    store_id = find_store("default").id
    make_rule(optional=True)
    erase(PLAIN)
    client.post(opt_out_url("", Subscriber(PLAIN, store_id, "en")))
    assert tables_that_know_her() == set()
    assert "Erased" in admin.get(f"/suppressions?q={PLAIN}").words

    erase(PLAIN)
    report(buys("1"))
    send()
    assert the_email().error == reasons.OPTED_OUT


@pytest.mark.parametrize(
    ("step", "reply", "status"),
    [("DATA", "250 Ok", "sent"), ("DATA", "451 Later", "cancelled"), ("RCPT", "550 5.1.1 Gone", "cancelled")],
)
def test_an_email_that_is_being_sent_does_not_write_the_address_back(app, mail, step, reply, status):
    def erase_meanwhile(address):
        with app.app_context():
            erase(PLAIN)
        return f"{reply} <{address}>"

    mail.on[step] = erase_meanwhile
    make_rule(pdfs={"sheet.pdf": PDF})
    report(buys("1"))
    send()
    assert (the_email().status, len(the_email().history)) == (status, 1)
    assert tables_that_know_her() == set()
    assert not db.session.scalar(select(Suppression))


def test_an_address_is_found_in_any_case_and_spelling_but_never_inside_another(mail):
    make_rule()
    report(placed("1", email="bob@example.com"))
    for address in (ADDRESS.upper(), "bob@example.com", "jozoë.quist@bücher.example", "bob@example.com"):
        resend_to(the_email(), address)
    audit.record("tested", "emails", "zoë.quist@xn--bcher-kva.example", to=ADDRESS, other=f"{ADDRESS}.au")
    erase(ADDRESS)

    assert [each.recipient for each in the_email().history] == ["", "", "bob@example.com", "jozoë.quist@bücher.example"]
    entry = db.session.scalars(select(audit.AuditEntry).filter_by(action="tested")).one()
    assert (entry.subject, entry.details) == ("•••", {"to": "•••", "other": f"{ADDRESS}.au"})


@pytest.mark.one_database
def test_many_orders_in_several_sources_are_erased_a_few_at_a_time(app, monkeypatch):
    monkeypatch.setattr(actions, "_CHUNK", 2)
    for number in range(7):
        report(buys(str(number)), source=f"shop{number % 2}")
    erase(PLAIN)
    assert (tables_that_know_her(), len(orders())) == (set(), 7)
