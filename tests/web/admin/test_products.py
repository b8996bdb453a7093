import io

from tests.support.admin import queries_for, rows_of
from tests.support.builders import PDF, line, make_document, make_rule, placed, report

FILE = 'sku,name,brand,categories\nSAND-1,<b>Sander</b>,Acme,"Tools > Sanders, Sale"\nSAW-1,Saw,ACME,Tools > Saws\n'


def upload(admin, content=FILE):
    return admin.post("/products/import", data={"file": (io.BytesIO(content.encode()), "products.csv"), "source": ""})


def by_category(name):
    return {"skus": "", "when": [{"field": "item.category", "in": [name]}]}


def test_each_product_shows_its_sales_rules_and_documents(admin):
    report(placed(lines=[line("sand-1", qty=3, qty_refunded=1), line("GLUE", "2")]))
    assert "Products loaded: 2." in upload(admin).text
    make_rule("tools", **by_category("Tools"))
    make_document("manual", "SA*", files={"de": PDF, "fr": PDF})
    glue, sander, saw = rows_of(admin.get("/products"))
    assert (glue[0], glue[3:]) == ("GLUE Product GLUE", ["No rule", ""])
    assert (sander[0].upper(), sander[1]) == ("SAND-1 <B>SANDER</B>", "Acme Tools > Sanders Sale")
    assert (sander[2].split()[0], saw[2]) == ("2", "0")
    assert sander[3:] == saw[3:] == ["tools", "Manual de, fr"]
    assert rows_of(admin.get("/products?q=saws")) == [saw]


def test_a_file_with_a_problem_is_shown_with_its_row_and_loads_nothing(admin):
    assert [row[:3] for row in rows_of(upload(admin, "sku\nA\n1.2E+11\n"))] == [["3", "sku", "1.2E+11"]]
    assert "No products yet" in admin.get("/products").text


def test_more_products_take_no_more_queries(admin):
    report(placed("1", "A"))
    few = queries_for(admin, "/products")
    report(placed("2", *"BCDEFGH"))
    assert queries_for(admin, "/products") == few


def test_coverage_adds_up_by_category_and_brand_and_leads_to_the_skus(admin):
    report(placed(lines=[line("SAND-1", qty=3), line("SAW-1", "2"), line("GLUE", "3", qty=2)]))
    upload(admin)
    make_rule("sanders", **by_category("Sanders"))
    assert rows_of(admin.get("/coverage/by/category")) == [
        ["Tools", "2", "1", "4", "75%", "sanders"],
        ["Sale", "1", "0", "3", "100%", "sanders"],
        ["Tools > Sanders", "1", "0", "3", "100%", "sanders"],
        ["No category", "1", "1", "2", "0%", "No rule"],
        ["Tools > Saws", "1", "1", "1", "0%", "No rule"],
    ]
    assert [row[:2] for row in rows_of(admin.get("/coverage/by/brand"))] == [["Acme", "2"], ["No brand", "1"]]
    for query, skus in {"by=category&group=tools": ["SAND-1", "SAW-1"], "by=brand": ["GLUE"]}.items():
        assert [row[0] for row in rows_of(admin.get(f"/coverage?{query}"))] == skus
