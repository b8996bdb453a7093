import pytest
from sqlalchemy import select, update

from pm.extensions.database import db
from pm.orders.models import Order, OrderEvent
from pm.retention.pruning import prune
from tests.support.admin import words_of
from tests.support.builders import ago, event, make_rule, make_source, placed, report


def explanation(client):
    return client.get(f"/orders/{db.session.scalar(select(Order.id))}").html.css_first("#explanation")


def never_arrived(client, path):
    card = client.get(path).html.css_first("#never-arrived")
    return card and words_of(card)


@pytest.mark.one_database
def test_the_orders_page_gives_each_rules_verdict_and_folds_away_the_unrelated(admin, sign_in):
    make_rule("glue", "GLUE")
    make_rule("<b>shipped</b>", trigger="shipment.created")
    report(placed())
    card = explanation(admin)
    assert list(map(words_of, card.css(".card-body > ul li"))) == [
        "<b>shipped</b> Waiting No shipment has arrived yet."
    ]
    assert words_of(card.css_first("details")).startswith("1 rule for other products glue No matching SKU")
    assert (len(card.css("a")), explanation(sign_in("support")).css("a")) == (2, [])


@pytest.mark.one_database
def test_the_orders_page_says_when_no_rule_is_about_it(admin):
    report(placed())
    assert "There is no rule yet" in words_of(explanation(admin))
    make_rule("glue", "GLUE")
    assert "No rule is for a product" in words_of(explanation(admin))


@pytest.mark.parametrize("page", ["/orders", "/log"])
def test_a_search_for_an_order_that_never_arrived_says_so_with_each_sources_last_delivery(admin, page):
    assert "No shop is connected yet" in never_arrived(admin, f"{page}?q=2002")
    report(placed())
    make_source("outlet")
    words = never_arrived(admin, f"{page}?q=2002")
    assert words.startswith("No such order has arrived")
    assert words.endswith("ago ) outlet Never")


@pytest.mark.one_database
def test_an_order_that_is_held_is_never_said_not_to_have_arrived(admin):
    report(placed("shop-id-7", number="1001"))
    assert never_arrived(admin, "/log?q=1001&status=sent&since=2999-01-01") is None
    assert "That is the shop's own id of an order Order 1001" in admin.get("/orders?q=shop-id-7").words


@pytest.mark.one_database
def test_what_is_known_of_an_order_that_is_not_held_is_told(admin):
    report(placed("1"), event("invoice.created", "2"))
    assert "which waits for the order itself" in never_arrived(admin, "/orders?q=2")
    db.session.execute(update(Order).values(stored_at=ago(days=4_000)))
    db.session.execute(update(OrderEvent).values(received_at=ago(days=4_000)))
    list(prune())
    assert "It was deleted when its retention period ended" in never_arrived(admin, "/orders?q=1")
    assert "the order itself never came" in never_arrived(admin, "/orders?q=2")
