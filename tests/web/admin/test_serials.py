import io

import pytest
from sqlalchemy import select

from pm.accounts.models import AuditEntry
from pm.extensions.database import db
from tests.support.admin import rows_of
from tests.support.builders import line, placed, report
from tests.support.shops import orders

pytestmark = pytest.mark.one_database


def upload(admin, rows):
    return admin.submit("/serials", source="shop", file=(io.BytesIO(f"order,sku,serial\n{rows}".encode()), "erp.csv"))


def test_an_upload_lists_what_fits_no_line_and_its_serial_numbers_find_their_order(admin):
    report(placed())
    page = upload(admin, "1001,SOLV-5,PP24-1\n1001,SOLV-5,PP24-2\n9,<b>,PP24-3\n")
    assert "Rows loaded: 2. Left out: 1." in page.words
    assert rows_of(page) == [["4", "9", "<b>", "The source has no order with this number."]]
    assert db.session.scalars(select(AuditEntry.subject).filter_by(kind="serials")).all() == ["erp.csv"]
    assert [row[0] for row in rows_of(admin.get("/orders?q=pp24-2"))] == ["1001"]
    assert "serial: PP24-1, PP24-2" in admin.get(f"/orders/{orders()[0].id}").words


def test_a_file_with_a_problem_loads_nothing(admin):
    report(placed())
    page = upload(admin, "1001,SOLV-5,PP24-1\n1001,SOLV-5,#N/A\n")
    assert [row[:3] for row in rows_of(page)] == [["3", "serial", "#N/A"]]
    assert orders()[0].lines[0].unit_attributes == {}


def test_the_orders_page_shows_its_facts(admin):
    buyer = {"phone": "555-0100", "address": ["Ring 1", "1010 Wien"], "accepts_marketing": False}
    report(placed(country="AT", channel="pos", customer=buyer, lines=[line(brand="Acme", categories=["A > B"])]))
    words = admin.get(f"/orders/{orders()[0].id}").words
    assert "Destination AT Channel pos Postal address Ring 1 1010 Wien Phone 555-0100 Accepts marketing No" in words
    assert "Acme · A > B" in words
