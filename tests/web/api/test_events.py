import json
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from sqlalchemy import func, select, text
from sqlalchemy.exc import OperationalError

from pm.extensions.database import db, is_postgresql
from pm.intake.events import take_events
from pm.orders.models import Order, OrderEvent
from pm.orders.schema import Event
from pm.stores.lookup import source_named
from tests.support.admin import counting_queries
from tests.support.builders import emails, event, line, make_rule, make_source, placed, secret_of, send, the_email

BEARER = {"Authorization": f"Bearer {secret_of()}"}


@pytest.fixture
def post(client):
    make_source()
    make_rule()

    def post(body, headers=BEARER):
        return client.post("/api/v1/events", data=body if isinstance(body, str) else json.dumps(body), headers=headers)

    return post


def count(model, **conditions):
    return db.session.scalar(select(func.count()).select_from(model).filter_by(**conditions))


def at_once(app, rounds):
    """Posts each round's events at the same instant, a connection each. Gives the statuses."""
    barrier = Barrier(len(rounds[0]))

    def post_all(events):
        client = app.test_client_class.__base__(app, app.response_class)
        return [
            (barrier.wait(), client.post("/api/v1/events", json=each, headers=BEARER))[1].status_code for each in events
        ]

    db.session.commit()
    with ThreadPoolExecutor(barrier.parties) as pool:
        return [status for statuses in pool.map(post_all, zip(*rounds, strict=True)) for status in statuses]


def test_the_reply_has_a_result_for_each_event(post):
    reply = post([placed("1"), placed("2", "NAIL"), event("invoice.created", "3")])
    assert (reply.status_code, reply.json["queued"]) == (202, 1)
    assert reply.json["results"] == [
        {"order": "1", "outcome": "stored", "queued": ["solvents"]},
        {"order": "2", "outcome": "stored", "queued": []},
        {"order": "3", "outcome": "waiting", "queued": []},
    ]


def test_the_same_event_on_sixteen_connections_queues_one_email(app, post):
    assert at_once(app, [[placed()] * 16]) == [202] * 16
    assert len(emails()) == 1


def test_an_invoice_at_the_same_instant_as_its_order_is_never_lost(app, post):
    make_rule("invoiced", "NAIL", trigger="invoice.created")
    rounds = [[placed(str(id), "NAIL"), event("invoice.created", str(id))] for id in range(200)]
    assert set(at_once(app, rounds)) == {202}
    assert (len(emails()), count(OrderEvent, outcome="waiting")) == (200, 0)


def test_odd_text_a_huge_id_and_a_fractional_quantity_reach_the_buyer(post, mail):
    make_rule("odd", "ODD", template=None)
    body = json.dumps(placed("ID", lines=[line("ODD", name="a\0b\ud83d", qty=1.5)])).replace('"ID"', str(2**64 - 1))
    assert post(body).json["results"][0]["order"] == "18446744073709551615"
    send()
    assert mail.only.subject == "Order 18446744073709551615"
    assert (the_email().items[0]["name"], the_email().items[0]["qty"]) == ("a\ufffdb\ufffd", 1.5)


@pytest.mark.one_database
def test_empty_attributes_may_come_as_php_writes_them(post):
    assert post(placed(attributes=[], lines=[line(attributes=[])])).json["queued"] == 1


@pytest.mark.one_database
@pytest.mark.parametrize("header", ["", "Bearer wrong", f"Basic {secret_of()}", f"Bearer {secret_of('magento')}"])
def test_only_the_secret_of_an_api_source_is_let_in(post, header):
    make_source("magento", "magento")
    reply = post(placed(), {"Authorization": header})
    assert (reply.status_code, reply.content_type, count(Order)) == (401, "application/problem+json", 0)


@pytest.mark.one_database
@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ('{"type": ', 400, "line 1 column 10"),
        ('{"type": NaN}', 400, "NaN"),
        ("[" * 65 + "]" * 65, 400, "64"),
        ("[" * 100_000, 400, "64"),
        (" " * (5 * 1024 * 1024 + 1), 413, "5 MB"),
        ([placed(str(id)) for id in range(501)], 413, "500"),
        ("7", 422, "the body"),
        ([placed(), event("order.placed", "2")], 422, "[1].order.lines: Field required"),
        (placed(store="nowhere"), 422, "order.store: Unknown store. Use one of: default"),
        (placed("1", "X" * 256), 422, "order.lines[0].sku: String should have at most 255"),
        (placed("1", *["X"] * 5_001), 422, "at most 5000"),
        (placed(lines=[line(), line()]), 422, "id of its own"),
        (placed(lines=[line(parent_id="1")]), 422, "its own parent"),
        (placed(total="19,90"), 422, "order.total"),
        (placed(placed_at="2026-12-01 10:00"), 422, "timezone"),
        (event("shipment.created", "1"), 422, "shipment: Field required"),
        (event("order.replaced", "1"), 422, "type"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_bad_input_gets_a_problem_that_names_the_place_and_nothing_is_stored(post, body, status, words):
    reply = post(body)
    assert (reply.status_code, reply.content_type, reply.json["status"]) == (status, "application/problem+json", status)
    assert words in reply.json["detail"]
    assert count(Order) == count(OrderEvent) == 0


def test_a_database_error_is_answered_with_503_and_stores_nothing(post, monkeypatch):
    def fail(*_, **_options):
        raise OperationalError("INSERT", {}, Exception("the server has gone"))

    monkeypatch.setattr("pm.intake.events.queue_once", fail)
    reply = post(placed())
    assert (reply.status_code, reply.headers["Retry-After"], count(Order)) == (503, "5", 0)


def test_an_order_takes_seven_statements_or_ten_on_sqlite_and_an_array_no_more(post):
    post(placed())
    with counting_queries() as one:
        post(placed("one"))
    with counting_queries() as many:
        post([placed(str(id)) for id in range(50)])
    assert len(many) == len(one) == (7 if is_postgresql() else 10)


@pytest.mark.one_database("postgresql")
def test_an_order_reads_no_whole_table_even_if_it_was_analysed_while_small(post):
    post(placed())
    db.session.execute(text("ANALYZE orders, order_events"))
    db.session.commit()
    scans = text("SELECT sum(seq_scan) FROM pg_stat_xact_user_tables WHERE relname IN ('orders', 'order_events')")
    before = db.session.scalar(scans)
    for id in range(2, 15):  # enough for the statements to be prepared, and for PostgreSQL to keep their plans
        take_events(source_named("shop"), [Event.model_validate(placed(str(id)))])
    assert db.session.scalar(scans) == before


def test_a_source_reads_its_own_orders_emails_only(client, post):
    post(placed("a/1"))
    make_source("other", "shopify")
    (entry,) = client.get("/api/v1/orders/a/1/emails", headers=BEARER).json
    assert (entry["rule"], entry["order"], entry["status"], entry["sent_at"]) == ("solvents", "a/1", "pending", None)
    other = {"Authorization": f"Bearer {secret_of('other')}"}
    assert client.get("/api/v1/orders/a/1/emails", headers=other).status_code == 404
    assert client.get("/api/v1/orders/a/1/emails").status_code == 401
