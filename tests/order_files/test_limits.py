import io

import pytest

from tests.support.builders import make_source
from tests.support.order_files import ORDERS, check, zipped

pytestmark = pytest.mark.one_database


def test_a_small_archive_that_unpacks_to_much_is_left_to_a_worker(admin):
    def state_after(text):
        page = admin.submit("/past-orders", source="shop", file=(io.BytesIO(zipped({"orders.csv": text})), "a.zip"))
        return admin.get(f"{page.request.path}/progress").json["state"]

    make_source()
    assert (state_after(ORDERS), state_after(ORDERS + "\n" * 2_000_000)) == ("ready", "checking")


def test_a_file_is_refused_at_the_limit_of_empty_rows(app, monkeypatch):
    monkeypatch.setattr("pm.spreadsheets.tables.MAX_EMPTY_ROWS", 100)
    make_source()
    assert len(check(ORDERS + ",,\n" * 100)[1]) == 2
    findings, orders = check(ORDERS + ",,\n" * 101)
    assert (orders, "more empty rows than the limit" in str(findings.problems)) == ([], True)


def test_a_long_name_is_cut_and_its_order_is_loaded(app):
    make_source()
    _, (order, _other) = check(ORDERS.replace("Solvent", "s" * 100_000).replace("Lee", "e" * 100_000))
    assert (order.snapshot.lines[0].name, order.snapshot.customer.last_name) == ("s" * 999 + "…", "e" * 999 + "…")
