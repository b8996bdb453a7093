"""Shops' own exports load as they come, and no row is dropped or merged without a word."""

import pytest

from pm.stores.lookup import find_store
from tests.support.builders import make_source, make_store
from tests.support.order_files import check, workbook

pytestmark = pytest.mark.one_database


@pytest.fixture(autouse=True)
def source(app):
    return make_source()


def remarks(findings):
    return {row: message for message, remark in findings.remarks.items() for row in remark.first_rows}


def test_a_woocommerce_export_loads_with_its_statuses_and_without_refunded_units():
    statuses = ["Completed", "wc-cancelled", "Refunded", "Failed", "On hold", "Packed"]
    header = "Order Number,Order Status,First Name (Billing),Email (Billing),SKU,Quantity,Quantity (- Refund)\n"
    findings, orders = check(header + "".join(f"{n},{each},Ann,a@b.example,A,3,2\n" for n, each in enumerate(statuses)))
    cancelled, refunded = "order.cancelled", "order.refunded"
    assert [order.closed_by for order in orders] == [None, cancelled, refunded, cancelled, None, None]
    assert (orders[0].snapshot.customer.first_name, orders[0].snapshot.lines[0].qty) == ("Ann", 2)
    assert list(remarks(findings)) == [7]


def test_amazons_report_loads_with_its_quantities_and_its_bare_quotation_marks():
    names = ['"Best" pipe', '"Open pipe', 'Pipe 3/4"']
    rows = ["order-id,order-item-id,purchase-date,buyer-email,buyer-name,sku,product-name,quantity-purchased"]
    rows += [f"302-1-{n},9,2026-03-25T10:00:00+00:00,a@b.example,Ann Lee,A,{each},3" for n, each in enumerate(names)]
    snapshots = [order.snapshot for order in check("\r\n".join(rows).replace(",", "\t"))[1]]
    assert [(each.lines[0].name, each.lines[0].qty) for each in snapshots] == [(name, 3) for name in names]
    assert snapshots[0].customer.last_name == "Lee"


def test_a_number_with_and_without_its_hash_is_one_order_and_a_future_date_gets_a_warning():
    findings, (order,) = check("order,email,sku,date\n#8301,a@b.example,A,2062-01-05\n8301,a@b.example,B,")
    assert [line.sku for line in order.snapshot.lines] == ["A", "B"]
    assert ("future" in remarks(findings)[2], "joins" in remarks(findings)[3]) == (True, True)


@pytest.mark.parametrize(
    ("text", "row", "cause"),
    [
        ('order,email,sku,note\n1,a@b.example,A,"big\n2,c@d.example,B,3/4"', 2, "joins this row"),
        ("note,order,email,sku\n,1,a@b.example,A\nx;2;c@d.example;B", 3, "no order number"),
        ("1,a@b.example,A\norder,email,sku\n2,c@d.example,B", 1, "above the header"),
        ("order,email,sku\n1,a@b.example,A\norder,email,sku,qty\n2,c@d.example,B,1", 2, "above the header"),
    ],
)
def test_a_row_that_would_be_lost_keeps_the_file_out(text, row, cause):
    findings, orders = check(text)
    assert (orders, [(each.row, cause in each.words) for each in findings.problems]) == ([], [(row, True)])


def test_each_row_and_sheet_that_is_left_out_is_named():
    header = ["order", "email", "sku", "note"]
    rows = [["March"], header, [1, "a@b.example", "A"], header, [None, None, None, "End"]]
    findings, _ = check(workbook(rows, [[2, "c@d.example", "B"]]))
    assert (findings.rows, sorted(remarks(findings)), findings.unused_sheets) == (1, [1, 4, 5], ["Sheet1"])


def test_older_stores_that_differ_by_case_alone_each_get_their_own_rows():
    make_store("DE"), make_store("de")
    _, orders = check("order,email,sku,store\n1,a@b.example,A,DE\n2,a@b.example,A,de")
    assert [order.store_id for order in orders] == [find_store("DE").id, find_store("de").id]
