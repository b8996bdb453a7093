from types import SimpleNamespace

from pm.catalogue.lookup import ProductFacts, ProductRef, fill, look_up
from pm.catalogue.models import EVERY_SOURCE, Origin
from pm.catalogue.saving import save_products


def facts(*names, source_id=1, **more):
    ref = ProductRef(source_id, *names, **more)
    return look_up([ref])[ref]


def test_a_sku_is_found_as_rules_compare_it(app):
    save_products(1, [{"sku": " Solv-5\u200b", "brand": "Acme", "categories": ["Paint > Thinners", " ", "Sale"]}])
    assert facts("SOLV-5") == ProductFacts(brand="Acme", categories=["Paint > Thinners", "Sale"])
    assert facts("SOLV-6") == facts(None) == ProductFacts()


def test_an_id_belongs_to_its_source_and_a_file_for_all_shops_to_each(app):
    save_products(1, [{"product_id": "7", "brand": "Acme"}])
    save_products(EVERY_SOURCE, [{"sku": "A", "brand": "Other", "tags": ["new"]}], Origin.FILE)
    assert facts("B", "7").brand == "Acme"
    assert facts("B", "7", source_id=2).brand is None
    assert facts("A", source_id=2).tags == ["new"]


def test_a_renamed_sku_is_found_by_its_id_but_variants_that_share_one_are_kept_apart(app):
    save_products(1, [{"sku": "NEW", "product_id": "7", "brand": "Acme"}])
    save_products(1, [{"sku": colour, "product_id": "8", "tags": [colour]} for colour in ("red", "blue")])
    assert facts("OLD", "7").brand == "Acme"
    assert [facts(sku, "8").tags for sku in ("red", "blue", "green")] == [["red"], ["blue"], ()]


def test_a_variant_takes_from_its_parent_what_it_lacks(app):
    parent = {"sku": "SHIRT", "product_id": "7", "brand": "Acme", "tags": ["cotton"]}
    save_products(1, [parent, {"sku": "SHIRT-S", "parent_sku": "shirt", "tags": ["small"]}])
    assert facts("SHIRT-S") == ProductFacts(parent_sku="shirt", brand="Acme", tags=["small"])
    assert facts("SHIRT-M", parent_sku="SHIRT").brand == "Acme"
    assert facts("SHIRT-L", "9", catalogue_ref="7/9").brand == "Acme"


def test_a_file_wins_over_the_shop_fact_by_fact(app):
    save_products(EVERY_SOURCE, [{"sku": "A", "brand": "Acme"}], Origin.FILE)
    save_products(1, [{"sku": "A", "brand": "Unbranded", "tags": ["new"]}])
    assert facts("A") == ProductFacts(brand="Acme", tags=["new"])


def test_a_fact_that_is_left_out_stays_and_an_empty_one_goes(app):
    save_products(1, [{"sku": "A", "brand": "Acme", "tags": ["new"]}])
    assert facts("A").tags == ["new"]
    save_products(1, [{"sku": "A", "tags": [], "url": "javascript:alert(1)"}, {"sku": "B", "name": "B\x00"}, {}])
    assert facts("A") == ProductFacts(brand="Acme")


def test_a_lines_own_fact_wins():
    line = fill(SimpleNamespace(qty=2, brand="Own", tags=[]), ProductFacts(brand="Acme", tags=["new"]))
    assert (line.qty, line.brand, line.tags) == (2, "Own", ["new"])
