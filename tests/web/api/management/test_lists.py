import json

import pytest

from benchmarks.log_grid import fill
from tests.support.builders import line, make_rule, make_source, make_store, placed, report, send
from tests.support.commands import pm
from tests.support.plans import queries_of, work_of


@pytest.fixture
def shop(app):
    make_source(), make_rule(keep_proof=True), make_store("de")
    report(*(placed(str(n), email=f"b{n}@example.com", store="de" if n == 3 else "default") for n in range(1, 6)))


def test_the_pages_hold_each_row_once_although_rows_share_a_time_and_more_arrive(api, shop):
    first = api("GET", "emails?limit=2").json
    report(placed("6"))
    assert [each["order"] for each in first["items"] + api.items("emails", limit=2, cursor=first["next"])] == [*"54321"]
    assert sorted(each["number"] for each in api.items("orders", limit=2)) == [*"123456"]
    assert api("GET", "emails?limit=6").json["next"] is None


def test_emails_and_proof_have_what_the_commands_print(api, mail, shop):
    send()
    for name, command in (("emails", "log"), ("proof", "proof")):
        printed = json.loads(pm(command, "--format", "json").stdout)
        listed = reversed(api.items(name, limit=2))
        assert len(printed) == 5
        assert [{key: each[key] for key in printed[0]} for each in listed] == printed


def test_the_admins_filters_take_codes(api, shop):
    assert [each["order"] for each in api.items("emails", store="de", rule="solvents", status="pending")] == ["3"]
    assert api.items("emails", until="2001-01-01") == []
    (order,) = api.items("orders", q=" B2@Example.com")
    assert [each["recipient"] for each in api("GET", f"orders/{order['id']}").json["emails"]] == ["b2@example.com"]


def test_a_filter_that_makes_no_sense_is_refused_by_name(api, shop):
    foreign = api("GET", "orders?limit=1").json["next"]
    queries = ["limit=0", "limit=x", "cursor=x", f"cursor={foreign}", "status=lost", "store=fr", "since=0001-01-01"]
    for query in [*queries, "staus=sent", "q=a&q=b"]:
        assert api.refused_field("GET", f"emails?{query}") == query.partition("=")[0]
    assert api("GET", "orders?trouble=x", status=422).json["detail"] == "trouble: Use one of: lacking, matching."


def test_products_and_serials_are_loaded_and_listed(api):
    make_source(), report(placed("1", lines=[line("A-1", qty=2)]))
    assert api("POST", "products", data="sku;name\nA-1;Drill\nB-2;Saw\n").json["loaded"] == 2
    assert [each["name"] for each in api.items("products", limit=1)] == ["Drill", "Saw"]
    assert api.refused_field("POST", "products", data="colour\nred\n") == "file"
    loaded = api("POST", "serials?source=shop", data="order,sku,serial\n1,A-1,Xy1\n1,A-1,Z2\n9,A-1,Z3\n").json
    assert (loaded["loaded"], [each["row"] for each in loaded["left_out"]]) == (2, [4])
    assert [each["value"] for each in api.items("serials", limit=1)] == ["Xy1", "Z2"]
    assert [(each["order"], each["skus"]) for each in api.items("serials", q="xY")] == [("1", ["A-1"])]


def test_a_later_page_of_a_long_list_reads_little_more_than_its_own_rows(api):
    fill(10_000)
    for path in ("emails", "emails?status=sent", "emails?store=store-0&since=2001-01-01", "orders"):
        name, _, filters = path.partition("?")
        cursor = api("GET", f"{name}?limit=1000&{filters}").json["next"]
        with queries_of(name) as queries:
            assert len(api("GET", f"{name}?limit=10&cursor={cursor}&{filters}").json["items"]) == 10
        assert 0 < sum(work_of(*query) for query in queries) < 1_000, path
