"""Which order the previews and Send Test show."""

import re

import pytest

from tests.support.builders import ago, make_rule, make_store, placed, report, shipped

RULE = {"skus": "SOLV-*", "sends_email": "y", "template": "new", "subject": "Hello", "body": "<p>Hello</p>"}
TEMPLATE = {"subject": "Hello", "body": "<p>Hello</p>"}


def shown(admin, path, **fields):
    return re.search(r"Shown on order (\w+)\.", admin.post(path, data=fields).text)[1]


def test_a_shipment_rule_is_tried_on_an_order_whose_matching_line_has_shipped_unless_another_is_picked(admin, mail):
    report(placed("fits", placed_at=ago(days=3)), shipped("fits", "1"))
    report(placed("glue", "SOLV-5", "GLUE", placed_at=ago(days=2)), shipped("glue", "2"), placed("waits"))
    rule = RULE | {"trigger": "shipment.created"}
    test = rule | {"send_test": "yes", "test_address": "me@example.com"}
    assert shown(admin, "/rules/preview", **rule) == "fits"
    assert "A test on order fits" in admin.submit("/rules/new", **test).words
    picked = admin.submit("/rules/new", **test, order_number="waits").words
    assert "A test on order waits" in picked
    assert "has not had the rule's invoice or shipment yet" in picked
    assert "There is no order none." in admin.submit("/rules/new", **test, order_number="none").words


@pytest.mark.one_database
def test_the_editor_shows_the_order_that_the_rule_form_shows(admin):
    rule = make_rule(customer_groups=["trade"])
    report(placed("trade", customer_group="trade", placed_at=ago(days=1)), placed("retail"))
    assert shown(admin, "/rules/preview", **RULE, customer_groups="trade") == "trade"
    assert shown(admin, f"/templates/preview?id={rule.template_id}", **TEMPLATE) == "trade"


def test_a_variant_is_shown_on_an_order_in_its_language(admin):
    path = f"/templates/preview?id={make_rule().template_id}"
    make_store("de", locale="de_DE")
    report(placed("french", locale="fr-FR", placed_at=ago(days=3)), placed("german", store="de", placed_at=ago(days=2)))
    report(placed("english", store="de", locale="en"))
    fields = TEMPLATE | {"opened": "0", "variants-0-body": "<p>Hallo</p>"}
    assert shown(admin, path, **fields, **{"variants-0-locale": "fr"}) == "french"
    assert shown(admin, path, **fields, **{"variants-0-locale": "de_DE"}) == "german"
    assert "so another order is shown" in admin.post(path, data=fields | {"variants-0-locale": "it"}).text
