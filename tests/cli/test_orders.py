import pytest

from pm.order_files import actions
from tests.support.builders import emails, event, make_rule, make_source, make_store, order, placed, report, shipped
from tests.support.commands import pm
from tests.support.order_files import ORDERS, many_orders, stored_orders


@pytest.fixture
def load(app, tmp_path):
    make_source()

    def load(text=ORDERS, *options, status=0):
        (tmp_path / "orders.csv").write_text(text, encoding="utf-8")
        return pm("orders", "import", tmp_path / "orders.csv", "--source", "shop", *options, status=status)

    return load


def summary():
    return [
        (each.external_id.removeprefix("number:"), each.number, each.loaded, [line.sku for line in each.lines])
        for each in stored_orders()
    ]


def test_loading_sends_nothing_and_a_second_load_changes_nothing(load):
    make_rule(skus="*")
    assert load().stdout == "Orders loaded: 2. Already there: 0.\n"
    assert load(ORDERS.replace("SOLV-5", "OTHER")).stdout == "Orders loaded: 0. Already there: 2.\n"
    assert summary() == [("1001", "1001", True, ["SOLV-5", "00750"]), ("1002", "1002", True, ["PIPE-2"])]
    assert emails() == []


def test_what_the_shop_has_reported_under_that_number_is_left_alone_and_an_id_is_no_number(load):
    report(placed("77", "OWN", number="1001"), placed("1002", "OWN", number="A-2", email="joerg@example.com"))
    load()
    assert summary() == [
        ("77", "1001", False, ["OWN"]),
        ("1002", "A-2", False, ["OWN"]),
        ("1002", "1002", True, ["PIPE-2"]),
    ]


def test_what_the_shop_reports_afterwards_takes_the_loaded_orders_place(load):
    load()
    make_rule(skus="OWN", trigger="shipment.created")
    report(shipped("1002", "1"))
    assert emails() == []
    report(placed("77", "OWN", number="1001"), event("order.updated", order("1002", "OWN", email="joerg@example.com")))
    load()
    assert summary() == [("77", "1001", False, ["OWN"]), ("1002", "1002", False, ["OWN"])]
    assert len(emails()) == 1


def test_a_number_is_the_same_with_or_without_a_hash_before_it(load):
    report(placed("77", "OWN", number="#1001"))
    load(ORDERS.replace("1002", "#1002"))
    report(placed("78", "OWN", number="1002", email="joerg@example.com"))
    assert summary() == [("77", "#1001", False, ["OWN"]), ("78", "1002", False, ["OWN"])]


def test_two_stores_may_each_have_an_order_with_one_number_in_one_file_or_in_two(load):
    make_store("de"), make_store("fr")
    header = "order,email,sku,store\n"
    files = [header + "1001,a@example.com,A,default\n1001,b@example.com,B,de", header + "1001,c@example.com,C,fr"]
    for text in files * 2:
        load(text)
    assert [(number, skus) for _, number, _, skus in summary()] == [("1001", ["A"]), ("1001", ["B"]), ("1001", ["C"])]


def test_one_buyers_orders_with_one_number_in_two_stores_are_told_apart_by_their_ids(load):
    make_store("de")
    load("order,email,sku,store,id\n1001,a@example.com,A,default,7\n1001,a@example.com,B,de,8")
    assert summary() == [("7", "1001", True, ["A"]), ("8", "1001", True, ["B"])]


def test_shopifys_cancelled_orders_are_stored_as_cancelled(load):
    load("Name,Email,Lineitem sku,Cancelled at\n#1,a@example.com,A\0B,2026-01-03 09:00:00 -0500\n#2,a@example.com,A,")
    assert [each.state for each in stored_orders()] == ["cancelled", "open"]


def test_a_load_that_was_interrupted_is_finished_by_running_it_again(load, monkeypatch):
    monkeypatch.setattr("pm.order_files.checking.BATCH_ORDERS", 4)
    load_batch = actions.load_batch

    def interrupted(source_id, batch):
        new = load_batch(source_id, batch)
        if batch[0].snapshot.number == "N4":
            raise KeyboardInterrupt
        return new

    with monkeypatch.context() as patch:
        patch.setattr(actions, "load_batch", interrupted)
        load(many_orders(10), status=1)
    assert load(many_orders(10)).stdout == "Orders loaded: 6. Already there: 4.\n"
    assert summary() == [(f"N{number}", f"N{number}", True, ["A", "B"]) for number in range(10)]


@pytest.mark.one_database
def test_one_bad_row_at_the_end_keeps_the_whole_file_out(load):
    result = load(many_orders(600) + "N1,nobody,A\n", status=1)
    assert 'Row 1202, email, "nobody": Enter one email address' in result.stderr
    assert (result.stdout, stored_orders()) == ("", [])


@pytest.mark.one_database
def test_the_command_says_how_it_read_the_columns_and_takes_the_order_of_dates(load):
    text = "Order No;E-Mail;sku;date;Notes\n1;;A;03/04/2026;"
    assert "Pass --date-order" in load(text, status=1).stderr
    assert load(text, "--date-order", "mdy").stderr.splitlines() == [
        "Columns: Order No as order, E-Mail as email, sku, date",
        "Not used: Notes",
        "Warning: Row 2: The order has no email address.",
    ]
    assert stored_orders()[0].placed_at.month == 3


@pytest.mark.one_database
def test_an_unknown_source_or_file_is_named(load):
    assert "The sources are: shop" in pm("orders", "import", "x.csv", "--source", "other", status=1).stderr
    assert "Cannot use gone.csv" in pm("orders", "import", "gone.csv", "--source", "shop", status=1).stderr


@pytest.mark.one_database
def test_the_command_is_told_how_to_read_a_column_and_lists_what_is_already_there(load):
    text = "Order;Name;Courriel;SKU\n1;Ann Lee;a@example.com;A"
    options = ("--column", "name=buyer_name", "--column", "Courriel=email")
    load(text, *options)
    assert [(each.last_name, each.lines[0].name) for each in stored_orders()] == [("Lee", "")]
    assert "Row 2: Order 1 is already there." in load(text, *options).stderr
    assert "No column has the heading Nom" in load(text, "--column", "Nom=name", status=1).stderr
    assert "one of these names" in load(text, "--column", "Name=buyer", status=1).stderr
