import io

import pytest

from pm.matching.attributes import attribute_values
from pm.order_files.serials import check_serials
from pm.outbox.erasure import erase_orders
from tests.support.builders import emails, event, line, make_rule, make_source, order, placed, report, the_email
from tests.support.commands import pm
from tests.support.order_files import as_bytes, check, workbook
from tests.support.shops import orders

SERIALS = "order,sku,serial,lot\n#1001,solv-5,PP24-1,L1\n1001,SOLV-5,PP24-2,L1\n"
VALUES = {"lot": ["L1"], "serial": ["PP24-1", "PP24-2"]}
IN_L2 = {"field": "item.attributes.lot", "in": ["L2"]}


@pytest.fixture
def run(app, tmp_path):
    def run(content, command="serials", status=0, options=()):
        (file := tmp_path / "file").write_bytes(as_bytes(content))
        return pm(command, "import", str(file), "--source", "shop", *options, status=status)

    return run


def values():
    return [attribute_values(line.attributes, line.unit_attributes) for each in orders() for line in each.lines]


def test_they_are_added_once_and_outlast_an_update_that_numbers_the_lines_anew(run):
    report(placed("1001", "SOLV-5", "PIPE"))
    for _ in range(2):
        assert "Rows loaded: 2. Left out: 0." in run(SERIALS).output
    report(event("order.updated", order("1001", "PIPE", "SOLV-5")))
    assert values() == [{}, VALUES]


def test_they_stay_when_the_shop_reports_a_loaded_order_under_its_own_id(run):
    make_source()
    run("order,email,sku\n1001,ann@example.com,SOLV-5\n", "orders")
    run(SERIALS)
    assert orders()[0].loaded
    report(event("order.updated", order("77", number="1001")))
    assert values() == [VALUES]


@pytest.mark.one_database
@pytest.mark.parametrize(
    "content",
    [
        "\ufeffExport\r\nBestellnummer;Artikelnummer;Seriennummer;Charge\r\n"
        "1001;SOLV-5; PP24-1;L1\r\n1001;SOLV-5;PP24-2;\r\n",
        workbook(
            [["Order", "SKU", "Serial no.", "Batch"], [1001, "SOLV-5", "PP24-1", "L1"], [1001, "SOLV-5", "PP24-2"]]
        ),
    ],
    ids=["csv", "xlsx"],
)
def test_files_as_people_save_them_give_the_same(run, content):
    report(placed())
    run(content)
    assert values() == [VALUES]


@pytest.mark.one_database
def test_rows_that_fit_no_line_are_listed_and_the_rest_is_loaded(run):
    report(placed(), placed("erased"), placed("a", number="twice"), placed("b", number="twice", email="b@example.com"))
    report(placed("other"), source="elsewhere")
    erase_orders(orders()[0].source_id, ["erased"])
    unfit = "other,SOLV-5,X,\n1001,PIPE,X,\n1001,SOLV-5,,\n,SOLV-5,X,\ntwice,SOLV-5,X,\nerased,SOLV-5,X,\n"
    output = run(SERIALS + unfit).output
    listed = [text for text in output.splitlines() if text.startswith("Row ")]
    causes = ("no order", "no line", "neither", "lacks", "Several", "erased.")
    assert all(
        f"Row {4 + at}," in text and cause in text for at, (text, cause) in enumerate(zip(listed, causes, strict=True))
    )
    assert "Rows loaded: 2. Left out: 6." in output
    assert list(filter(None, values())) == [VALUES]


@pytest.mark.one_database
@pytest.mark.parametrize(
    ("content", "words"),
    [(SERIALS + "1001,SOLV-5,1.23E+15,\n", "cut digits"), ("order,sku\n1001,SOLV-5\n", "missing: serial / lot")],
)
def test_a_spoiled_file_loads_nothing(run, content, words):
    report(placed())
    assert words in run(content, status=1).output
    assert values() == [{}]


@pytest.mark.one_database
def test_a_file_past_the_limit_is_refused(app):
    assert "limit of 1" in check_serials(io.BytesIO(SERIALS.encode()), most_rows=1).problems[0].words


@pytest.mark.one_database
def test_neither_the_file_nor_the_next_update_queues_an_email(run):
    make_rule(when=[IN_L2])
    report(placed())
    run("order,sku,lot\n1001,SOLV-5,L2\n")
    report(event("order.updated", order(lines=[line(qty=2)])))
    assert (values(), emails()) == ([{"lot": ["L2"]}], [])


@pytest.mark.one_database
@pytest.mark.parametrize(("lot", "status"), [("L1", "cancelled"), ("L2", "pending")])
def test_a_waiting_email_follows_the_lot(run, lot, status):
    make_rule(when=[IN_L2 | {"or_unknown": True}], delay_minutes=60)
    report(placed())
    run(f"order,sku,lot\n1001,SOLV-5,{lot}\n")
    assert the_email().status == status


@pytest.mark.one_database
def test_an_orders_rows_count_together_however_far_apart_they_are(run):
    make_rule(when=[IN_L2 | {"or_unknown": True}], delay_minutes=60)
    report(placed())
    between = "".join(f"x{number},SOLV-5,L1\n" for number in range(1_100))
    run(f"order,sku,lot\n1001,SOLV-5,L1\n{between}#1001,SOLV-5,L2\n")
    assert the_email().status == "pending"


@pytest.mark.one_database
@pytest.mark.parametrize(
    ("content", "left"),
    [
        ("order,sku,serial\n1001,SOLV-5,A\n1001,solv-5,B\n", {"lot": ["L1"], "serial": ["A", "B"]}),
        ("order,sku,serial,lot\n1001,SOLV-5,,\n", {}),
    ],
)
def test_a_correction_replaces_its_columns_on_the_lines_that_it_names(run, content, left):
    report(placed("1001", "SOLV-5", "PIPE"))
    run(SERIALS + "1001,PIPE,P1,\n")
    run(content, options=["--replace"])
    assert values() == [left, {"serial": ["P1"]}]


@pytest.mark.one_database
@pytest.mark.parametrize("command", ["serials", "orders"])
def test_a_placeholder_is_no_value_and_a_list_is_several(run, command):
    report(placed()) if command == "serials" else make_source()
    run('order,email,sku,lot,serial\n1001,ann@example.com,SOLV-5,N/A,"S1, S2;S3; -"\n', command)
    assert values() == [{"serial": ["S1", "S2", "S3"]}]


@pytest.mark.one_database
def test_an_order_file_gives_its_facts_and_leaves_out_malformed_ones(app):
    make_source()
    findings, loaded = check(
        "order;email;sku;country;billing country;total;product_id;lot;serial\n"
        "1;a@example.com;A;Österreich;DE;39,80;17;L1;007\n"
        "2;b@example.com;A;Atlantis;de;lots;;;1,2E+15\n"
        "3;c@example.com;A;;;1,00;;;\n3;c@example.com;B;;;2,00;;;\n"
    )
    assert [
        (each.country, each.total, each.lines[0].product_id, each.lines[0].attributes)
        for each in (past.snapshot for past in loaded)
    ] == [("AT", "39.80", "17", {"lot": "L1", "serial": "007"}), ("DE", None, None, {}), (None, None, None, {})]
    assert sorted(remark.first_rows for remark in findings.remarks.values()) == [[3], [3], [3, 4]]
