import pytest

from tests.support.builders import line, make_rule, make_template, placed, report, send
from tests.support.shops import orders

PRODUCT = {
    "product_id": "17",
    "brand": "Acme",
    "url": "https://shop.example/sander",
    "image_url": "https://shop.example/sander.jpg",
    "categories": ["Tools > Sanders"],
    "tags": ["new"],
}


def test_the_facts_are_stored_tidied(app):
    untidy = PRODUCT | {"product_id": 17, "brand": " Acme\n", "tags": ["new", "", None, {"id": 1}]}
    report(placed(country=" de", region="BY", channel="pos", lines=[line(**untidy)]))
    (order,) = orders()
    assert (order.country, order.region, order.channel) == ("DE", "BY", "pos")
    assert {name: getattr(order.lines[0], name) for name in PRODUCT} == PRODUCT


@pytest.mark.one_database
@pytest.mark.parametrize("odd", [{"code": "DE"}, [["DE"]], "", None])
def test_a_malformed_fact_counts_as_missing(app, odd):
    buyer = dict.fromkeys(("accepts_marketing", "phone", "address"), odd)
    own = dict.fromkeys(("country", "region", "channel"), odd)
    report(placed(customer=buyer, lines=[line(**dict.fromkeys(PRODUCT, odd), unit_attributes={"lot": ["L"]})], **own))
    (order,) = orders()
    assert not any(getattr(order, name) for name in buyer | own)
    assert not any(getattr(order.lines[0], name) for name in (*PRODUCT, "unit_attributes"))


@pytest.mark.one_database
def test_a_countrys_name_and_an_address_that_is_not_of_the_web_count_as_missing(app):
    report(placed(country="Germany", lines=[line(url="javascript:alert(1)", image_url="/sander.jpg")]))
    (order,) = orders()
    assert (order.country, order.lines[0].url, order.lines[0].image_url) == (None, None, None)


@pytest.mark.one_database
@pytest.mark.parametrize("item", ["items.first", "order.lines.first"])
def test_a_template_sees_the_facts(app, mail, item):
    names = ("total", "brand", "url", "image_url", "categories.first")
    make_rule(template=make_template(subject="{{ order.country }}" + "".join(f" {{{{ {item}.{n} }}}}" for n in names)))
    report(placed(country="AT", lines=[line(qty=3, **PRODUCT)]))
    send()
    assert mail.only.subject == f"AT 59.70 Acme {PRODUCT['url']} {PRODUCT['image_url']} Tools > Sanders"
