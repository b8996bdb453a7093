import pytest

from pm.reports import sales
from tests.reports.builders import load
from tests.support.admin import queries_for, rows_of, words_of
from tests.support.builders import (
    PDF,
    ago,
    event,
    line,
    make_document,
    make_rule,
    make_store,
    order,
    placed,
    report,
    saved,
)


def rules_by_sku(client, query=""):
    return {row[0]: row[-1] for row in rows_of(client.get(f"/coverage{query}"))}


def gaps(client, query=""):
    return [[row[0], *row[3:]] for row in rows_of(client.get(f"/coverage/documents{query}"))]


def test_the_skus_sold_are_listed_by_volume_with_the_rules_that_cover_them(admin):
    make_rule("solvents")
    make_rule("off", "*", active=False)
    load(
        order(
            "1",
            lines=[line("glue", qty=3, qty_refunded=1), line("SOLV-5", "2"), line(None, "3")],
            placed_at=ago(days=1),
        )
    )
    load(order("2", lines=[line("GLUE", qty=1), line("GONE", "2", qty_cancelled=1)]))
    report(placed("3", "CANCELLED"), event("order.cancelled", "3"))
    response = admin.get("/coverage")
    assert [(row[0], row[2], row[4]) for row in rows_of(response)] == [
        ("GLUE", "3", "No rule"),
        ("SOLV-5", "1", "solvents"),
    ]
    assert "SKUs sold 2 With a rule 1 Without a rule 1 Units covered 25%" in response.words


def test_a_variant_that_repeats_its_parents_sku_is_one_sale(admin):
    make_rule("shirts", "SHIRT", match_children=True)
    load(order(lines=[line("SHIRT-M"), line("SHIRT-M", "2", parent_id="1", parent_sku="SHIRT")]))
    assert [(row[0], row[2], row[4]) for row in rows_of(admin.get("/coverage"))] == [("SHIRT-M", "1", "shirts")]


@pytest.mark.one_database
def test_a_rule_that_misses_some_of_a_skus_sales_says_so(admin):
    make_rule("solvents")
    make_rule("german glue", "GLUE", store_ids=[make_store("de").id])
    make_rule("boxes", "BOX")
    kit = [line("KIT"), line("SOLV-5", "2", parent_id="1"), line("BOX", "3"), line("LID", "4", parent_id="3")]
    load(order("1", lines=kit), order("2", "SOLV-5", "GLUE"), order("3", "GLUE", store="de"))
    assert rules_by_sku(admin) == {
        "SOLV-5": "solvents Some sales only",
        "GLUE": "german glue Some sales only",
        "KIT": "No rule",
        "BOX": "boxes",
        "LID": "boxes",
    }
    assert rules_by_sku(admin, "?store=de") == {"GLUE": "german glue"}
    assert rules_by_sku(admin, "?store=default&show=uncovered").keys() == {"GLUE", "KIT"}
    assert rules_by_sku(admin, "?q=product+so&show=covered").keys() == {"SOLV-5"}
    assert "Nothing matches" in admin.get("/coverage?q=%00&store=mars&page=-4").words


@pytest.mark.one_database
def test_coverage_is_paged_in_a_fixed_number_of_queries(admin):
    make_rule()
    make_document(skus="OTHER")
    load(order("1"))
    few = [queries_for(admin, path) for path in ("/coverage", "/coverage/documents")]
    load(order("2", *(f"SOLV-{number:02}" for number in range(60))))
    assert [queries_for(admin, path) for path in ("/coverage", "/coverage/documents")] == few
    assert len(rules_by_sku(admin, "?page=2")) == 11


def test_a_large_shop_counts_its_recent_orders_unless_asked_for_all(admin, monkeypatch):
    monkeypatch.setattr(sales, "RECENT_ORDERS", 2)
    load(order("1", "NEW", placed_at=ago(days=1)), order("2", "NEWER"))
    assert "Counted from" not in admin.get("/coverage").words
    load(order("3", "OLD", placed_at=ago(days=2)))
    assert "Counted from the orders since" in admin.get("/coverage").words
    assert rules_by_sku(admin).keys() == {"NEW", "NEWER"}
    assert "OLD" in rules_by_sku(admin, "?orders=all")


@pytest.mark.one_database
def test_ticked_skus_start_a_rule(admin):
    form = admin.submit("/coverage/rule", ids=["SOLV-5", "PIPE-88,4 R"]).html
    assert form.css_first("#skus").text().strip() == 'SOLV-5\n"PIPE-88,4 R"'
    assert "Tick at least one SKU." in admin.submit("/coverage/rule").words
    assert "Tick fewer SKUs" in admin.submit("/coverage/rule", ids=[f"{each:0200}" for each in range(50)]).words


@pytest.mark.one_database
def test_empty_pages_say_what_to_do_next(admin):
    assert "Load past orders" in admin.get("/coverage").words
    assert "There are no documents yet" in admin.get("/coverage/documents").words
    make_document()
    load(order())
    assert "Nothing is missing" in admin.get("/coverage/documents").words


def test_the_skus_that_lack_a_document_are_listed_by_the_language_they_were_sold_in(admin):
    make_store("de", locale="de_DE")
    make_rule("solvents", document_kinds=["safety"])
    make_document("sheet", "SOLV-5", files={"en": PDF})
    make_document("guide", "*", kind="manual", files={"fr": PDF})
    load(order("1", "SOLV-5", "GLUE"), order("2", "SOLV-5", "GLUE", store="de"), order("3", "GLUE", locale="fr-fr"))
    assert gaps(admin) == [
        ["SOLV-5", "de_DE", "Sheet", "solvents"],
        ["GLUE", "de_DE en_US fr_FR", "None yet", "No rule"],
    ]
    assert list(map(words_of, admin.get("/coverage/documents").html.css(".insight-figures a"))) == [
        "Any language 2",
        "English (United States) 1",
        "French (France) 1",
        "German (Germany) 2",
    ]
    assert [row[0] for row in gaps(admin, "?language=fr_FR")] == ["GLUE"]
    assert [row[:2] for row in gaps(admin, "?kind=manual")] == [["GLUE", "de_DE en_US"], ["SOLV-5", "de_DE en_US"]]


@pytest.mark.one_database
def test_a_gap_links_to_the_document_that_lacks_the_file_or_to_a_new_one(admin):
    document = make_document(files={"de": PDF})
    load(order("1", "GLUE", "SOLV-5"))
    links = [link.attrs["href"] for link in admin.get("/coverage/documents").html.css(".grid td a")]
    assert links == ["/documents/new?skus=GLUE", f"/documents/{document.id}"]


@pytest.mark.one_database
@pytest.mark.parametrize(("match_children", "lacking"), [(True, []), (False, ["SOLV-5"])])
def test_a_parents_document_counts_only_where_the_email_would_find_it(admin, match_children, lacking):
    make_rule(document_kinds=["safety"], match_children=match_children)
    make_document(skus="PARENT")
    load(order(lines=[line("SOLV-5", parent_sku="PARENT")]))
    assert [row[0] for row in gaps(admin)] == lacking


@pytest.mark.one_database
@pytest.mark.parametrize(("match_children", "lacking"), [(True, ["BOX"]), (False, ["BOX", "KIT", "SOLV-5"])])
def test_a_bundle_lacks_nothing_where_the_email_would_find_its_parts_documents(admin, match_children, lacking):
    make_rule(skus="KIT, BOX", document_kinds=["safety"], match_children=match_children)
    make_document(skus="SOLV-5")
    load(order(lines=[line("KIT"), line("SOLV-5", "2", parent_id="1"), line("BOX", "3")]))
    assert [row[0] for row in gaps(admin)] == lacking


def test_coverage_counts_a_rule_only_for_the_sales_that_it_would_mail(admin):
    make_rule("trade", "GLUE, PASTE, TAPE", customer_groups=["trade"])
    make_rule("solvents")
    unnamed_kit = [line(None), line("SOLV-5", "2", parent_id="1")]
    load(
        order("1", "GLUE", "PASTE", customer_group="Trade"), order("2", "PASTE", "TAPE"), order("3", lines=unnamed_kit)
    )
    assert rules_by_sku(admin) == {
        "GLUE": "trade",
        "PASTE": "trade Some sales only",
        "TAPE": "No rule",
        "SOLV-5": "No rule",
    }


@pytest.mark.one_database
def test_only_the_units_that_a_rule_would_match_are_covered_and_the_rest_are_listed(admin):
    make_rule(store_ids=[make_store("de").id])
    load(order("1", lines=[line(qty=999)]), order("2", store="de"))
    assert "Units covered 0.1% Units not covered: 999" in admin.get("/coverage").words
    assert rules_by_sku(admin, "?show=missed") == {
        "SOLV-5": "solvents Some sales only Not covered in Default store: 999"
    }


@pytest.mark.one_database
def test_a_rule_without_a_template_covers_nothing(admin):
    rule = make_rule()
    rule.template_id = None
    saved(rule)
    load(order())
    assert "With a rule 0 Without a rule 1 Units covered 0%" in admin.get("/coverage").words
    assert rules_by_sku(admin, "?show=uncovered") == {"SOLV-5": "solvents No template"}


@pytest.mark.one_database
def test_a_rule_that_is_started_for_a_variant_matches_children_and_one_for_a_star_warns(admin):
    load(order(lines=[line("M6*20"), line("SHIRT", "2"), line("SHIRT-M", "3", parent_id="2")]))
    assert "checked" in admin.submit("/coverage/rule", ids=["SHIRT-M"]).html.css_first("#match_children").attrs
    screw = admin.submit("/coverage/rule", ids=["M6*20"])
    assert "checked" not in screw.html.css_first("#match_children").attrs
    assert "also matches SKUs such as M6*120" in screw.words
