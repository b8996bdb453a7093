import io

import pytest
from sqlalchemy import func, select

from pm.accounts.models import AuditEntry
from pm.catalogue.actions import import_products
from pm.catalogue.listing import listed_products, product_keys, values_of
from pm.catalogue.lookup import ProductFacts
from pm.catalogue.models import Product
from pm.extensions.database import db
from tests.support.builders import line, make_source, placed, report
from tests.support.commands import pm
from tests.support.order_files import as_bytes, workbook

ROWS = [["SKU", "Name", "Brand", "Categories"], ["007", "Größe 2", "Äcme", "Tools > Sanders, Sale"]]
CLEAN = 'sku,name,brand,categories\n007,Größe 2,Äcme,"Tools > Sanders, Sale"\n'
FACTS = ProductFacts(name="Größe 2", brand="Äcme", categories=["Tools > Sanders", "Sale"])


def load(content, source=None, **limits):
    return import_products(io.BytesIO(as_bytes(content)), "products.csv", source, **limits)[0]


def catalogue(sought=""):
    keys = db.session.scalars(product_keys(sought)).all()
    return {ref.sku or ref.product_id: facts for ref, facts in listed_products(keys)}


@pytest.mark.one_database
@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeffOur products\r\n\r\n SKU ;Name;Price;Brand;Categories\r\n"
        "'007;Größe 2;1,50; Äcme\u00a0;Tools > Sanders,Sale,\r\n;;;;\r\n",
        workbook(ROWS),
    ],
    ids=["clean", "saved by a spreadsheet", "xlsx"],
)
def test_a_file_gives_the_same_products_however_it_was_saved(app, content):
    assert not load(content).problems
    assert catalogue() == {"007": FACTS}


@pytest.mark.one_database
@pytest.mark.parametrize(
    ("content", "row", "words"),
    [
        ("", None, "empty"),
        ("sku,brand\n", None, "no rows"),
        ("name,brand\nA,B\n", 1, "missing: sku"),
        ("sku,brand\nA,B\n,C\n", 3, "names no product"),
        ("sku,tags\nA,B\nC,one,two\n", 3, "more cells"),
        ("sku,brand\nA,B\n4.01E+12,C\n", 3, "cut digits"),
        ("sku,tags\nA,#N/A\n", 2, "formula"),
        ('sku,name\nA,"Pipe\nB,Pipe 2"\n', 2, "joins this row"),
        ("product_id,brand\n7,B\n", 2, "belongs to one shop"),
        ("sku\nA\nB\nC\nD\n", None, "limit of 3"),
        ("sku,name\nA,Größe\n".encode("cp1252"), None, "UTF-8"),
    ],
)
def test_a_file_with_a_problem_loads_nothing_and_says_where(app, content, row, words):
    (problem,) = load(content, most_rows=3).problems
    assert (problem.row, words in problem.words, catalogue()) == (row, True, {})


def test_a_second_file_changes_only_its_own_columns(app):
    load(CLEAN)
    load("sku,brand,tags\n007,,new\n")
    assert catalogue() == {"007": FACTS._replace(brand=None, tags=["new"])}


def test_rows_of_one_product_are_joined_and_a_bad_link_is_left_out(app):
    findings = load('sku,brand,tags,url\nA,Acme,one,javascript:x\na,,"two\\, three",\n')
    assert [remark.first_rows for remark in findings.remarks.values()] == [[2], [3]]
    assert catalogue() == {"a": ProductFacts(brand="Acme", tags=["one", "two, three"])}


def test_a_product_known_by_its_id_is_listed_under_the_sku_that_it_was_sold_as(app):
    source = make_source()
    report(placed(lines=[line(product_id="7")]))
    load("product_id,brand\n7,Acme\n8,Other\n", source)
    assert {name: facts.brand for name, facts in catalogue().items()} == {"SOLV-5": "Acme", "8": "Other"}


def test_products_are_found_by_any_of_their_facts(app):
    load(CLEAN + "100%,Rope,,Größen\n")
    found = [sorted(catalogue(text)) for text in ("sanders", "Äcme", "größe", "%", "nothing")]
    assert found == [["007"], ["007"], ["007", "100%"], ["100%"], []]
    assert (values_of("brand"), values_of("categories")) == (["Äcme"], ["Größen", "Sale", "Tools > Sanders"])


def test_the_command_loads_in_batches_and_can_be_run_again(app, tmp_path):
    (file := tmp_path / "all.csv").write_text("sku,product_id\n" + "".join(f"S{n},{n}\n" for n in range(1_001)))
    for _ in range(2):
        result = pm("products", "import", file)
    assert (result.stdout, "no source was chosen" in result.stderr) == ("Products loaded: 1001.\n", True)
    assert db.session.execute(select(func.count(), func.count(Product.product_id))).one() == (1_001, 0)
    assert db.session.scalar(select(func.count()).where(AuditEntry.kind == "products")) == 2
    file.write_text("sku,name\n,Rope\n")
    assert "Row 2: The row names no product" in pm("products", "import", file, status=1).stderr
