import io

import pytest
from sqlalchemy import select

from pm.accounts.models import AuditEntry
from pm.extensions.database import db
from pm.jobs.background_tasks import loads as task
from tests.support.admin import errors_of, queries_for, rows_of
from tests.support.builders import make_source
from tests.support.order_files import ORDERS, many_orders, stored_orders

pytestmark = pytest.mark.one_database


@pytest.fixture
def source(app):
    return make_source()


def upload(client, text=ORDERS, name="orders.csv"):
    return client.submit("/past-orders", source="shop", file=(io.BytesIO(text.encode()), name))


def test_without_a_source_the_page_says_to_connect_one(admin):
    assert "Connect a shop first" in admin.get("/past-orders").words


def test_an_upload_shows_how_it_was_read_and_loads_only_when_told_to(admin, source):
    preview = upload(admin, ORDERS.replace("qty", "Menge").replace("last_name", "Notes"))
    assert "Quantity Menge" in preview.words
    assert "Not used: Notes" in preview.words
    assert rows_of(preview)[1][2:] == ["Ann ann@example.com", "00750", "Rope", "1.5"]
    assert stored_orders() == []

    for _ in range(2):
        assert "New orders 2 Already there, and left alone 0" in admin.submit(f"{preview.request.path}/start").words
    assert rows_of(admin.get("/past-orders"))[0][:5] == ["orders.csv", "shop", "Loaded", "2", "0"]
    entry = db.session.scalars(select(AuditEntry).filter_by(kind="loads")).one()
    assert (entry.actor, entry.subject, entry.details["count"]) == (admin.user.email, "orders.csv", 2)


def test_a_file_with_a_bad_row_is_shown_with_it_and_cannot_be_loaded(admin, source):
    page = upload(admin, ORDERS + "1003,<b>nobody</b>,A\n")
    assert rows_of(page) == [["5", "email", "<b>nobody</b>", "Enter one email address, or leave the cell empty."]]
    admin.submit(f"{page.request.path}/start")
    assert stored_orders() == []
    assert rows_of(admin.submit(f"{page.request.path}/discard"))[0][2] == "Discarded"


def test_buyers_in_a_file_are_hidden_from_a_user_without_the_log_permission(sign_in, source):
    client = sign_in(permissions=["config"])
    assert "SOLV-5" in (preview := upload(client).words)
    assert not any(word in preview for word in ("ann@", "Müller"))
    assert "Jane Doe" not in upload(client, ORDERS + "1003,Jane Doe,A\n").words


def test_a_large_file_is_left_to_a_worker_and_its_page_shows_progress(admin, source):
    page = upload(admin, many_orders(3_000))
    assert "Checking the whole file" in page.words
    assert admin.get(f"{page.request.path}/progress").json == {"state": "checking", "percent": 0}
    assert len(task.due()) == 1


def test_a_missing_file_or_one_past_the_limit_is_refused_and_nothing_is_stored(admin, source):
    assert errors_of(admin.submit("/past-orders", source="shop")) == {"file": "Choose a file."}
    too_large = {"CONTENT_LENGTH": str(201 * 1024 * 1024)}
    response = admin.post("/past-orders", data={"source": "shop"}, environ_overrides=too_large)
    assert (response.status_code, "200 MB" in response.words) == (413, True)
    assert rows_of(admin.get("/past-orders")) == []


@pytest.mark.parametrize("text", ["", "PK\x03\x04 a broken workbook"])
def test_a_file_that_holds_no_table_is_refused_at_its_field(admin, source, text):
    assert list(errors_of(upload(admin, text))) == ["file"]
    assert rows_of(admin.get("/past-orders")) == []


def test_the_list_of_files_takes_as_many_queries_however_long_it_is(admin, source):
    upload(admin)
    few = queries_for(admin, "/past-orders")
    upload(admin), upload(admin)
    assert queries_for(admin, "/past-orders") == few


def test_the_admin_changes_how_a_column_is_read_until_the_load_starts(admin, source):
    path = upload(admin, "Order;Name;Email;SKU\n1;Ann Lee;a@example.com;A").request.path
    assert "the same thing" in admin.submit(f"{path}/columns", **{"column-1": "sku", "column-3": "sku"}).words
    admin.submit(f"{path}/columns", **{"column-1": "buyer_name"})
    admin.submit(f"{path}/start")
    assert [(each.last_name, each.lines[0].name) for each in stored_orders()] == [("Lee", "")]
    assert "Upload it again" in admin.submit(f"{path}/columns", **{"column-1": "name"}).words


def test_a_load_lists_the_orders_that_were_already_there(admin, source):
    for _ in range(2):
        page = admin.submit(f"{upload(admin).request.path}/start")
    assert "already there: 1001, 1002" in page.words
