from datetime import UTC, datetime, timedelta

from werkzeug import Response

from pm import clock
from pm.catalogue.lookup import ProductFacts, ProductRef, look_up
from pm.catalogue.models import Product
from pm.extensions.database import db
from pm.intake.polling.cursor import Cursor
from pm.intake.polling.products import next_round
from pm.stores.lookup import source_named
from tests.support.shop_apis import Magento, WooCommerce, poll, the_poll
from tests.support.shops import LONG_AGO, at, magento_time


def facts(shop, sku):
    (found,) = look_up([ProductRef(source_named(shop.kind).id, sku)]).values()
    return found


def magento_product(id, **attributes):
    custom = [{"attribute_code": code, "value": value} for code, value in attributes.items()]
    product = {"entity_id": id, "id": id, "sku": f"S{id}", "name": "Sander", "visibility": 4}
    return product | {"updated_at": magento_time(LONG_AGO), "custom_attributes": custom}


def woo_product(id, **values):
    return {"id": id, "sku": f"S{id}", "name": "Sander", "date_modified_gmt": at(LONG_AGO)} | values


def test_magento_gives_all_its_products_with_their_category_paths_and_brands(app):
    with Magento() as shop:
        shop.products = [magento_product(id) for id in range(1, 60)]
        shop.products.append(magento_product(60, category_ids=["2", "4", "99"], manufacturer="12", image="/s/a.jpg"))
        shop.options["manufacturer"] = [{"label": " ", "value": ""}, {"label": "B&amp;D", "value": "12"}]
        shop.categories = [
            {"entity_id": id, "id": id, "parent_id": id - 1, "level": id - 1, "name": name}
            for id, name in enumerate(["Root Catalog", "Default Category", "Tools", "Sanders"], start=1)
        ]
        shop.connect()
        poll("products")
    links = f"{shop.url}/catalog/product/view/id/60", f"{shop.url}/media/catalog/product/s/a.jpg"
    assert facts(shop, "S60") == ProductFacts("60", None, "Sander", "B&D", *links, ["Tools > Sanders"])
    assert db.session.query(Product).count() == 60


def test_woocommerce_gives_all_its_products_and_then_those_that_changed(app):
    terms = {"categories": [{"id": 4, "name": "Sanders"}], "tags": [{"name": "new"}], "brands": [{"name": "B&amp;D"}]}
    links = {"permalink": "https://shop.example/s", "images": [{"src": "https://shop.example/s.jpg"}]}
    with WooCommerce() as shop:
        shop.products = [*map(woo_product, range(1, 90)), woo_product(90, **terms, **links)]
        shop.categories = [{"id": 3, "name": "Tools", "parent": 0}, {"id": 4, "name": "Sanders", "parent": 3}]
        shop.connect()
        poll("products")
        shop.products[0] |= {"name": "Renamed", "date_modified_gmt": f"{clock.now():%Y-%m-%dT%H:%M:%S}"}
        shop.requests.clear()
        poll("products")
    assert [each.args["include"] for each in shop.requests if "include" in each.args] == ["1"]
    assert (facts(shop, "S1").name, db.session.query(Product).count()) == ("Renamed", 90)
    urls = "https://shop.example/s", "https://shop.example/s.jpg"
    assert facts(shop, "S90") == ProductFacts("90", None, "Sander", "B&D", *urls, ["Tools > Sanders"], ["new"])


def test_a_shop_that_refuses_its_categories_says_so_and_its_orders_are_still_polled(app):
    with Magento() as shop:
        shop.products = [magento_product(1, category_ids=["4"])]
        shop.before = lambda request: Response(status=401) if "categories" in request.path else None
        shop.connect()
        poll("products")
        poll()
    assert (the_poll("products").failures, the_poll().failures, bool(the_poll().finished_at)) == (1, 0, True)


def test_all_products_are_read_again_once_a_day():
    evening = datetime(2026, 3, 31, 23, 30, tzinfo=UTC)
    assert next_round(Cursor(since=evening, round_began=evening + timedelta(minutes=25))).since
    assert next_round(Cursor(since=evening, round_began=evening + timedelta(minutes=45))) == Cursor()
