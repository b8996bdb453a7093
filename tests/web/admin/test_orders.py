import pytest
from sqlalchemy import delete, select, update

from pm.accounts.models import AuditEntry
from pm.extensions.database import db
from pm.matching.conditions import CustomerGroupCondition
from pm.orders.models import Order, OrderEvent
from pm.outbox.models import Email
from pm.setup.actions import delete_store
from tests.support.admin import queries_for, rows_of, words_of
from tests.support.builders import (
    ago,
    emails,
    event,
    line,
    make_rule,
    make_source,
    make_store,
    make_template,
    placed,
    report,
    send,
    shipped,
    the_email,
)
from tests.support.questions import answer


def order_url(external_id="1001"):
    return f"/orders/{db.session.scalar(select(Order.id).filter_by(external_id=external_id))}"


def offered(page):
    return [words_of(item) for item in page.html.css(".offers li > span")]


def test_the_list_is_searched_filtered_and_sorted_at_no_query_for_a_row(admin):
    assert "No orders yet" in admin.get("/orders").words
    make_rule()
    store = make_store("de")
    report(placed("1001", placed_at="2026-03-01T10:00:00Z"))
    with_one_row = queries_for(admin, "/orders")
    report(placed("1002", "OTHER", email="bob@example.com", store="de"), event("order.cancelled", "1002"))
    assert [(row[0], row[5]) for row in rows_of(admin.get("/orders"))] == [("1002 Cancelled", "–"), ("1001", "Pending")]
    for query in ("q=bob", "q=%231002", f"store={store.id}", "since=2026-03-02", f"q=lee&store={store.id}"):
        assert [row[3] for row in rows_of(admin.get(f"/orders?{query}"))] == ["bob@example.com"], query
    assert rows_of(admin.get("/orders?sort=number"))[0][0] == "1001"
    assert "No such order has arrived" in admin.get("/orders?q=77").words
    assert queries_for(admin, "/orders") == with_one_row


@pytest.mark.one_database
def test_an_orders_page_shows_its_lines_events_and_emails(sign_in):
    make_rule(name="Safety sheet")
    lines = [line("KIT", "1"), line("PART", "2", parent_id="1"), line("SOLV-5", "3", qty=2.5, qty_refunded=1)]
    report(placed(lines=lines, attributes={"note": "<i>Ring</i>"}), shipped("1001", tracking=[{"number": "1Z9"}]))
    page = sign_in("support").get(order_url())
    assert rows_of(page)[0][:2] == ["Safety sheet", "ann@example.com"]
    for words in (
        "Part of Product KIT",
        "2.5 1 refunded",
        "<i>Ring</i>",
        "Order Placed ·",
        "Shipment Created S1",
        "1Z9",
    ):
        assert words in page.words


@pytest.mark.one_database
def test_an_orders_page_links_to_the_shops_admin_and_to_its_proof(sign_in):
    make_source(admin_url="https://shop.example/orders/{id}")
    report(placed())
    support = sign_in("support")
    links = support.get(order_url()).html.css(".page-header .page-actions a")
    proof, _revoke, shop = (link.attrs["href"] for link in links)
    assert (support.get(proof).status_code, shop) == (200, "https://shop.example/orders/1001")


@pytest.mark.one_database
def test_an_order_and_its_email_still_open_after_their_store_is_deleted(admin):
    make_rule()
    store = make_store("de")
    report(placed(store="de", total="5.00"))
    delete_store(store)
    for path in ("/orders", order_url(), f"/log/{the_email().id}", f"/log/{the_email().id}/resend"):
        assert "deleted" in admin.get(path).words.lower()


@pytest.mark.one_database
def test_an_error_in_matching_shows_on_the_orders_page_and_in_a_list(admin, monkeypatch):
    make_rule()
    with monkeypatch.context() as patch:
        patch.setattr(CustomerGroupCondition, "select", lambda *_: 1 / 0)
        report(placed())
    assert "Matching failed at Order Placed, so an email may be missing. rule solvents" in admin.get(order_url()).words
    assert "ZeroDivisionError" in rows_of(admin.get("/orders/errors"))[0][4]


def test_events_that_wait_and_that_expired_are_listed_apart(admin):
    report(event("invoice.created", "1"), shipped("2"), shipped("3"))
    db.session.execute(update(OrderEvent).filter_by(external_id="1").values(received_at=ago(days=31)))
    report(placed("3"))
    assert [row[:3] for row in rows_of(admin.get("/orders/waiting"))] == [["2", "Shipment Created S1", "shop"]]
    assert [row[:2] for row in rows_of(admin.get("/orders/waiting?expired=1"))] == [["1", "Invoice Created"]]
    report(placed("1"))
    assert "Expired before the order arrived" in admin.get(order_url("1")).words


@pytest.mark.one_database
def test_the_grids_of_events_take_no_query_for_a_row(admin):
    def queries_with(*numbers):
        report(*(each for number in numbers for each in (placed(number), shipped(f"waits-{number}"))))
        db.session.execute(update(OrderEvent).values(error="It broke"))
        return [queries_for(admin, path) for path in ("/orders/waiting", "/orders/errors")]

    assert queries_with("1") == queries_with("2", "3", "4")


def test_an_agent_sends_a_newer_rules_email_once_however_often_they_confirm(sign_in, mail):
    report(placed())
    rule, support = make_rule(delay_minutes=600, trigger="shipment.created"), sign_in("support")
    question = support.get(f"{order_url()}/send/{rule.id}")
    assert "Shipment Created, has not arrived" in question.words
    assert emails() == []
    assert "1 email is queued to go now" in answer(support, question).words
    send()
    answer(support, question)
    report(shipped("1001", "1"))
    send()
    assert (mail.recipients, the_email().status) == (["ann@example.com"], "sent")
    entry = db.session.scalars(select(AuditEntry).filter_by(action="sent now")).one()
    assert (entry.actor, entry.details) == (support.user.email, {"rule_id": "solvents", "order": "1001"})


@pytest.mark.one_database
def test_send_now_makes_a_pruned_email_anew_with_the_shipment_that_held_its_items(admin, mail):
    rule = make_rule(trigger="shipment.created", template=make_template(subject="Parcel {{ shipment.id }}"))
    report(placed("1001", "OTHER", "SOLV-5"), shipped("1001", "1", id="S1"), shipped("1001", "2", id="S2"))
    send()
    db.session.execute(delete(Email))
    question = admin.get(f"{order_url()}/send/{rule.id}")
    assert "They would get it again" in question.words
    answer(admin, question)
    send()
    assert [message.subject for message in mail.received] == ["Parcel S2"] * 2


@pytest.mark.one_database
def test_only_active_matching_rules_are_offered_and_only_for_an_open_order(admin):
    report(placed())
    matching = make_rule()
    others = [make_rule("off", active=False), make_rule("glue", skus="GLUE"), make_rule("b2b", customer_groups=["b2b"])]
    assert offered(admin.get(order_url())) == ["solvents Order Placed"]
    for rule in others:
        assert "cannot be sent" in admin.submit(f"{order_url()}/send/{rule.id}", confirmed="1", back="/log").words
    report(event("order.refunded", "1001"))
    assert offered(admin.get(order_url())) == []
    assert admin.get(f"{order_url()}/send/{matching.id}").status_code == 422
    assert emails() == []


@pytest.mark.one_database
def test_amounts_are_in_the_orders_currency_or_else_in_its_stores(admin):
    report(placed("1", total="1234.5", currency="EUR"), placed("2", lines=[line(price="19.9000")]))
    assert "Total €1,234.50" in admin.get(order_url("1")).words
    assert "$19.90" in admin.get(order_url("2")).words
