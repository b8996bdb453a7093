import csv
import io
import tracemalloc
import zipfile
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.utils.datetime import MAC_EPOCH

from pm.order_files import checking
from pm.order_files.checking import checked_orders
from pm.stores.lookup import find_store, source_named
from tests.support.builders import make_source, make_store
from tests.support.order_files import ORDERS, check, many_orders, workbook, zipped

pytestmark = pytest.mark.one_database

ROWS = list(csv.reader(io.StringIO(ORDERS)))
TYPED = [ROWS[0], *([int(r[0]), *r[1:3], float(r[3]), r[4], datetime.fromisoformat(r[5]), *r[6:]] for r in ROWS[1:])]
SHOPIFY = """\
Name,Email,Financial Status,Currency,Total,Created at,Lineitem quantity,Lineitem name,Lineitem price,Lineitem sku,\
Billing Name,Shipping Name,Notes,Cancelled at,Id
#1003,ann@example.com,partially_refunded,KWD,3.750,2026-03-25 10:00:00 -0400,2,Solvent,1.250,SOLV-5,Ann Marie Lee,Bo,\
"Ring
twice",,9007199254740993
#1003,ann@example.com,,,,2026-03-25 10:00:00 -0400,1,Tip,1.250,,,,,,
#1002,,refunded,KWD,5,2026-02-03 09:00:00 -0500,1,Rope,5,'00750,,Cy,,,2
#1001,di@example.com,voided,KWD,5,2026-01-02 09:00:00 -0500,1,Tape,5,TAPE,Di Ng,,,2026-01-03 09:00:00 -0500,1
"""


@pytest.fixture(autouse=True)
def source(app):
    return make_source()


def written(rows, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


def snapshots(content, **options):
    findings, orders = check(content, **options)
    assert findings.problems == []
    return [order.snapshot for order in orders]


def problems(content, **options):
    findings, orders = check(content, **options)
    assert orders == []
    return [(problem.row, problem.column, problem.words) for problem in findings.problems]


def column(name, *values):
    return written([["order", "email", "sku", name], *([n, "a@b.example", "A", v] for n, v in enumerate(values))])


def rewritten(content, member, change):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    return zipped(members | {member: change(members[member])})


def test_the_rows_of_an_order_come_together_wherever_they_stand():
    first, second = snapshots(ORDERS)
    assert (first.id, first.number, first.placed_at.isoformat()) == ("1001", "1001", "2026-03-25T10:00:00+00:00")
    assert [(line.sku, line.qty, line.name) for line in first.lines] == [
        ("SOLV-5", 2, "Solvent"),
        ("00750", 1.5, "Rope"),
    ]
    assert second.customer.model_dump(exclude_defaults=True) == {
        "email": "joerg@example.com",
        "first_name": "Jörg",
        "last_name": "Müller",
    }


def test_files_as_people_save_them_give_the_same_orders_as_a_clean_one():
    def shown_with_zeros(order_batch):
        order_batch.active["C4"], order_batch.active["C4"].number_format = 750, "00000"

    semicolons = written(ROWS, delimiter=";")
    saved = {
        "semicolons": semicolons,
        "tabs": written(ROWS, delimiter="\t"),
        "all quoted": written(ROWS, delimiter=";", quoting=csv.QUOTE_ALL),
        "byte-order mark": "\ufeff" + ORDERS,
        "old Mac line ends": ORDERS.replace("\n", "\r"),
        "title rows": "sep=;\nOrders, March\n\n" + semicolons,
        "empty rows": ORDERS.replace("\n", "\n\n  \n,,,\n"),
        "headings": "Order #,E-Mail ,SKU,Quantity,Product name,Order Date,First Name,LAST_NAME\n" + written(ROWS[1:]),
        "reversed and added columns": written([["x", *row[::-1], ""] for row in ROWS]),
        "decimal commas": semicolons.replace("1.5", "1,5").replace("1250", "1.250"),
        "spaces in thousands": semicolons.replace("1250", "1\xa0250"),
        "padding": ORDERS.replace(",SOLV-5,", ", \u200bSOLV-5\xa0,"),
        "decomposed accents": ORDERS.replace("ö", "o\u0308"),
        "kept as text": ORDERS.replace("00750", '="00750"'),
        "two exports joined": written([*ROWS[:2], ROWS[0], *ROWS[2:]]),
        "facts only once": written([*ROWS[:3], ["1001", "", "00750", "1.5", "Rope"]]),
        "zip": zipped({"orders_export_1.csv": ORDERS, "__MACOSX/._orders_export_1.csv": b"\xff"}),
        "xlsx": workbook(TYPED),
        "xlsx of text": workbook(ROWS),
        "xlsx with a format": workbook(TYPED, prepare=shown_with_zeros),
        "xlsx from 1904": workbook(TYPED, prepare=lambda order_batch: setattr(order_batch, "epoch", MAC_EPOCH)),
        "xlsx after notes": workbook([["Notes"]], [["Orders"], [], *([None, *row] for row in TYPED)]),
        "xlsx with a hidden copy": workbook(
            TYPED, TYPED, prepare=lambda b: setattr(b["Sheet1"], "sheet_state", "hidden")
        ),
    }
    clean = snapshots(ORDERS)
    for kind, content in saved.items():
        assert snapshots(content) == clean, kind


def test_a_workbooks_shared_text_is_read_without_its_formatting_and_its_hints():
    sheet = '<row><c t="s"><v>1</v></c><c t="s"><v>2</v></c><c t="s"><v>3</v></c></row>'
    sheet += '<row><c><v>7</v></c><c/><c t="s"><v>0</v></c></row>'
    texts = "<si><r><t>GRÖ</t></r><r><rPr><b/></rPr><t>_x0053_SE</t></r><rPh><t>hint</t></rPh></si>"
    texts += "".join(f"<si><t>{name}</t></si>" for name in ("order", "email", "sku"))
    links = '<Relationship Id="1" Type="/worksheet" Target="s.xml"/>'
    links += '<Relationship Id="2" Type="/sharedStrings" Target="/xl/t.xml"/>'
    parts = {
        "workbook.xml": '<sheet name="A" r:id="1"/>',
        "_rels/workbook.xml.rels": links,
        "s.xml": sheet,
        "t.xml": texts,
    }
    (order,) = snapshots(zipped({f"xl/{name}": f'<x xmlns="a" xmlns:r="b">{xml}</x>' for name, xml in parts.items()}))
    assert (order.number, order.lines[0].sku) == ("7", "GRÖSSE")


def test_shopifys_export_is_read_as_it_comes():
    findings, (sold, refunded, cancelled) = check(SHOPIFY)
    snapshot = sold.snapshot
    assert (snapshot.id, snapshot.number, snapshot.currency, snapshot.total) == (
        "9007199254740993",
        "#1003",
        "KWD",
        "3.750",
    )
    assert (snapshot.customer.first_name, snapshot.customer.last_name) == ("Ann Marie", "Lee")
    assert snapshot.placed_at.isoformat() == "2026-03-25T10:00:00-04:00"
    assert [(line.sku, line.qty, line.price) for line in snapshot.lines] == [("SOLV-5", 2, "1.250"), (None, 1, "1.250")]
    assert [order.closed_by for order in (sold, refunded, cancelled)] == [None, "order.refunded", "order.cancelled"]
    assert (refunded.snapshot.lines[0].sku, refunded.snapshot.customer.first_name) == ("00750", "Cy")
    assert {message: remark.first_rows for message, remark in findings.remarks.items()} == {
        "The line has no SKU, so no rule can match it.": [3],
        "The order has no email address.": [4],
    }


def test_dates_are_read_in_their_usual_spellings():
    spellings = {
        "2026-03-04T00:00:00+00:00": [
            "2026-03-04",
            "2026/3/4",
            "20260304",
            "04.03.2026",
            "4.3.26",
            "46085",
            "4-Mar-26",
        ],
        "2026-03-04T14:30:00+00:00": [
            *("2026-03-04T14:30:00.000Z", "4 March 2026 14:30", "Mar 4, 2026 2:30:00\u202fPM", "46085,6041667"),
            *("4. März 2026, 14:30 Uhr", "March 4th, 2026 at 2:30 pm", "2026-03-04 14:30 UTC"),
        ],
        "2026-03-04T00:30:00-03:30": ["Wed, 04 Mar 2026 00:30:00 -0330", "2026-03-04 12:30 AM -03:30"],
    }
    for expected, texts in spellings.items():
        assert [snapshot.placed_at.isoformat() for snapshot in snapshots(column("date", *texts))] == [expected] * len(
            texts
        )
    for text in ("2026-02-30", "31/31/2026", "March", "2026", "1/2/3", "0001-01-01", "2026-03-04 25:00", "4 Foo 2026"):
        assert "Enter a date" in problems(column("date", text))[0][2], text


def test_any_row_of_the_file_may_tell_whether_the_day_or_the_month_comes_first():
    assert snapshots(column("date", "03/04/2026", "25/04/2026"))[0].placed_at.month == 4
    assert snapshots(column("date", "03/04/2026", "04/25/2026"))[0].placed_at.month == 3
    assert snapshots(column("date", "04/04/2026"))[0].placed_at.month == 4
    assert problems(column("date", "25/04/2026", "04/25/2026")) == [
        (3, "date", "Row 2 uses a different format. Use one format for the whole column.")
    ]


def test_dates_that_could_be_read_two_ways_are_asked_about_once():
    file = column("date", "03/04/25", "05/06/25")
    ((row, _, words),) = problems(file)
    assert (row, "whether the day or the month comes first" in words) == (2, True)
    days = [str(snapshots(file, date_order=order)[0].placed_at.date()) for order in ("dmy", "mdy", "ymd")]
    assert days == ["2025-04-03", "2025-03-04", "2003-04-25"]
    assert "that you chose" in problems(column("date", "25/04/2026"), date_order="mdy")[0][2]


def test_a_quantity_that_could_be_thousands_or_decimals_needs_another_row_to_tell():
    assert "thousands or decimals" in problems(column("qty", "1,250", "2"))[0][2]
    assert [snapshot.lines[0].qty for snapshot in snapshots(column("qty", "1,250", "0.5", "0", ""))] == [
        1250,
        0.5,
        0,
        1,
    ]
    assert [snapshot.lines[0].qty for snapshot in snapshots(column("qty", "1,250", "0,5"))] == [1.25, 0.5]
    assert (
        snapshots(workbook([["order", "email", "sku", "qty"], [1, "a@b.example", "A", 1.125]]))[0].lines[0].qty == 1.125
    )


def test_a_store_is_named_by_its_code_or_the_shops_id_and_gives_times_their_zone():
    german = make_store("de", timezone="Europe/Berlin")
    make_source("mapped", store_map={"2": german.id})
    file = "order,email,sku,store,date\n1,a@b.example,A,DE,2026-07-01 12:00\n1,,B\n1,c@d.example,C\n2,a@b.example,A,2"
    with checked_orders(io.BytesIO(file.encode()), source_named("mapped"), None, lambda _: None) as (findings, _):
        assert (findings.orders, findings.problems) == (3, [])
    first, namesake = check(file.rpartition("\n")[0])[1]
    assert (first.store_id, len(first.snapshot.lines), first.snapshot.placed_at.isoformat()[-6:]) == (
        german.id,
        2,
        "+02:00",
    )
    assert namesake.store_id == find_store("default").id


def test_each_bad_row_is_reported_by_the_number_that_a_spreadsheet_shows():
    rows = {
        ",a@b.example,A": ("", "no order number"),
        "Total,,,12": ("", "names no product"),
        "2,a@b.example,A,1,,,,shifted": ("", "more cells than the header"),
        "3,Ann Lee,A": ("email", "one email address"),
        "4,a@b.example,A,-1": ("qty", "not negative"),
        "5,a@b.example,A,NaN": ("qty", "not negative"),
        "6,a@b.example,A,1,fr": ("store", "Use one of: default"),
        "7,a@b.example,A,1,,xx": ("locale", "a language"),
        "8,a@b.example,4.00638E+12": ("sku", "cut digits"),
        "9,a@b.example,#N/A": ("sku", "formula"),
        '10,a@b.example,"A\nB"': ("sku", "several lines"),
        f"11,a@b.example,{'A' * 256}": ("sku", "255"),
        "12.0,a@b.example,A": ("order", "formatted this as a number"),
        "1,other@b.example,A": ("email", "Row 3 has the same order number"),
        "1,A@b.example,A,1,,,88": ("id", "Row 3 has the same order number"),
        "13,a@b.example,A,1,,,77": ("id", "row 3 has this id too"),
        "14,a@b.example,A,1,,,5.41235E+12": ("id", "Delete this column"),
    }
    found = problems("Title\norder,email,sku,qty,store,locale,id\n1,a@b.example,A,1,,,77\n\n" + "\n".join(rows))
    assert [row for row, _, _ in found] == list(range(5, 5 + len(rows)))
    for (_, name, words), (expected_name, cause) in zip(found, rows.values(), strict=True):
        assert (name, cause in words) == (expected_name, True), words


def test_what_a_spreadsheet_did_to_a_sku_is_never_passed_over_in_silence():
    header = ["order", "email", "sku"]
    cells = [datetime.fromisoformat("2026-03-01"), 12345678901234567890, "=A1"]
    found = problems(workbook([header, *([1, "a@b.example", cell] for cell in cells)]))
    assert [words.split(".")[0][-9:] for _, _, words in found] == ["to a date", "is number", " a result"]
    findings, (order,) = check("order,email,sku\n1,a@b.example,702.611.50\n1,,750.0")
    assert [line.sku for line in order.snapshot.lines] == ["702.611.50", "750.0"]
    assert [remark.first_rows for remark in findings.remarks.values()] == [[3]]


def test_a_file_that_cannot_be_read_gets_a_message_that_names_the_cause():
    sheet = "xl/worksheets/sheet1.xml"
    files = [
        ("", "is empty"),
        (ROWS[1][0] + ",a@b.example,A", "No row names the columns"),
        ("order;mail;qty\n1;a@b.example;1", "missing: email, sku. The row has: order, mail, qty."),
        (SHOPIFY.replace("Lineitem sku", "Code"), "missing: Lineitem sku"),
        ("order,email,sku,SKU\n1,a@b.example,A,B", "Two columns are called sku"),
        ("order,email,sku\n", "no rows below"),
        (ORDERS.encode("cp1252"), "not in UTF-8"),
        (ORDERS.encode("utf-16"), "not in UTF-8"),
        (ORDERS.replace("Rope", '"Rope'), "quotation mark"),
        ('"Best" orders\n' + ORDERS, "quotation mark"),
        (ORDERS + "x" * 2_000_000, "too long"),
        (workbook(TYPED)[:-100], "damaged"),
        (rewritten(workbook(TYPED), sheet, lambda xml: xml[:-200]), "damaged"),
        (
            rewritten(workbook(TYPED), sheet, lambda xml: xml.replace(b"<v>", b"<v>" + b"0" * 3_000_000)),
            "too much text",
        ),
        (zipped({"letter.txt": "Hello"}), "of another kind"),
        (workbook(TYPED, TYPED), "several tables of orders: Sheet, Sheet1"),
        ("order,email,sku\n" + "1,a@b.example,A\n" * 5_002, "limit of 5000"),
    ]
    for content, cause in files:
        ((_, _, words),) = problems(content)
        assert cause in words


def test_a_full_temporary_folder_is_named(monkeypatch):
    monkeypatch.setattr(checking, "_TABLES", checking._TABLES + "PRAGMA max_page_count = 5")
    assert "disk is full. Make room" in problems(many_orders(500))[0][2]


def test_the_first_hundred_problems_are_kept_and_all_are_counted():
    findings, _ = check(column("qty", *["x"] * 150))
    assert (len(findings.problems), findings.problem_count) == (100, 150)


def test_whatever_the_cells_hold_the_check_ends_with_orders_or_with_problems():
    cells = st.text("019.,-/: eE+\"='@T\n\0\xa0٣", max_size=12) | st.sampled_from(["", "1", "a@b.example", "1/2/26"])

    @given(st.integers(0, 7), cells)
    def holds(position, cell):
        findings, orders = check(written([*ROWS[:3], [*ROWS[3][:position], cell, *ROWS[3][position + 1 :]]]))
        assert bool(orders) != bool(findings.problems)

    holds()


@pytest.mark.slow
def test_memory_does_not_grow_with_the_file_though_no_orders_rows_are_adjacent(source):
    def peak(orders):
        file = io.BytesIO(many_orders(orders).encode())
        tracemalloc.start()
        with checked_orders(file, source, None, lambda _: None) as (findings, batches):
            assert (findings.orders, sum(1 for _ in batches)) == (orders, orders / 500)
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(4_000) < 1.5 * peak(1_000)
