import pytest

from pm.extensions.database import db
from tests.support import shops
from tests.support.builders import (
    line,
    make_rule,
    make_source,
    make_template,
    placed,
    report,
    secret_of,
    send,
    the_email,
)

LONG = "<&" * 50_000


def with_long_texts(value):
    """Every text that has no fixed form, as any plug-in or buyer could fill it."""
    if isinstance(value, list):
        return list(map(with_long_texts, value))
    if not isinstance(value, dict):
        return value
    is_free = lambda key: key.endswith(("name", "sku", "number", "locale", "currency", "currency_code", "increment_id"))  # noqa: E731
    return {key: f"{each}{LONG}" if is_free(key) else with_long_texts(each) for key, each in value.items()}


def post(client, event):
    make_source()
    return client.post("/api/v1/events", json=event, headers={"Authorization": f"Bearer {secret_of()}"})


def test_an_order_with_an_attribute_of_megabytes_is_mailed_with_its_beginning(client, mail):
    make_rule(template=make_template("{{ order.attributes.note }} {{ items.first.attributes.text }}"))
    event = placed(attributes={"note": "<" * 4_000_000}, lines=[line(name=LONG, attributes={"text": LONG, LONG: "x"})])
    assert post(client, event).json["queued"] == 1
    send()
    email = the_email()
    assert (email.status, email.order.attributes) == ("sent", {"note": "<" * 9_999 + "…"})
    assert len(email.items[0]["name"]) == 1_000
    assert sorted(map(len, email.items[0]["attributes"])) == [4, 1_000]


def test_an_attribute_that_was_stored_whole_is_cut_for_the_template(app, mail):
    make_rule(template=make_template("{{ order.attributes.note }}"))
    report(placed())
    the_email().order.attributes = {"note": "<" * 4_000_000}
    db.session.commit()
    send()
    assert the_email().status == "sent"


def test_an_order_keeps_its_first_thousand_attributes(client):
    post(client, placed(attributes={f"a{number:04}": "x" for number in range(1_500)}))
    assert list(shops.orders()[0].attributes) == [f"a{number:04}" for number in range(1_000)]


def test_the_caller_of_the_api_is_told_of_a_sku_past_the_limit(client):
    reply = post(client, placed("1", "S" * 256))
    assert (reply.status_code, "255" in reply.text, shops.orders()) == (422, True, [])


@pytest.mark.parametrize(
    ("kind", "topic", "payload"),
    [
        ("shopify", "orders/create", shops.shopify_order),
        ("woocommerce", "order.created", shops.woo_order),
        ("magento", "order", shops.magento_order),
    ],
)
def test_a_platforms_order_is_mailed_however_long_its_texts_are(client, mail, kind, topic, payload):
    shops.connect(kind)
    make_rule()
    assert shops.deliver(client, kind, topic, with_long_texts(payload())).json["queued"] == ["solvents"]
    send()
    email = the_email()
    assert (email.status, len(email.items[0]["sku"]), len(email.order.first_name)) == ("sent", 255, 1_000)
