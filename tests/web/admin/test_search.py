from importlib import import_module
from pathlib import Path

import pytest
from alembic.operations import Operations
from alembic.runtime.migration import MigrationContext
from sqlalchemy import select

from benchmarks.log_grid import fill
from pm.extensions.database import connection, db, table_of
from pm.orders.models import NameKey, Order
from pm.outbox.history import log
from pm.outbox.models import Email
from pm.web.admin import search
from pm.web.filters import orders
from pm.web.widgets import grid, long_grid
from tests.support.admin import words_of
from tests.support.builders import change_emails, event, make_rule, order, placed, report
from tests.support.plans import noted_queries, work_of

JAN = {"email": "jan@xn--mller-kva.example", "first_name": "Jan Peter", "last_name": "van der Müller-Roth"}


def found(client, text, path="/search", grid="Orders"):
    page = client.get(path, query_string={"q": text})
    assert page.status_code == 200
    return [words_of(link) for link in page.html.css(f"[aria-label='{grid}'] td a.fw-semibold")]


def test_an_order_is_found_by_its_number_a_sku_either_spelling_of_its_address_and_any_word_of_its_name(admin):
    make_rule(skus="GLUE-*")
    report(placed("1001"), placed("2002", "GLUE-1", "GLUE-2", customer=JAN))
    names = ("Müller", "peter", "der mül", "Roth", "van der Müller", "Jan Peter van", "Jan Müller", "jan van der")
    for text in ("#2002", "glue-2", "GLUE-2\u200b", "GLUE", "jan@müller.example", "jan@xn--mller-kva.example", *names):
        assert found(admin, text) == found(admin, text, "/orders") == ["2002"], text
        assert len(found(admin, text, "/log", "Emails")) == 1, text
    for text in ("üller", "Ann Müller", "%", "#"):
        assert "No such order has arrived" in admin.get("/search", query_string={"q": text}).words, text


def test_a_corrected_address_finds_the_order_and_so_does_the_old_one(admin):
    make_rule()
    report(placed(email="ann@exmaple.com"))
    change_emails(recipient="right@example.com", recipient_key="right@example.com", corrected=True)
    for text in ("right@example.com", "ann@exmaple.com"):
        assert found(admin, text) == found(admin, text, "/orders") == ["1001"]


def test_a_changed_name_is_found_only_by_its_new_words(admin):
    report(placed("1001", customer=JAN))
    report(event("order.updated", order("1001", customer=JAN | {"last_name": "de Vries"})))
    assert (found(admin, "vries"), found(admin, "müller")) == (["1001"], [])


def test_the_words_of_a_name_are_erased_with_the_buyer(admin):
    report(placed("1001", customer=JAN))
    assert db.session.scalars(select(NameKey.key)).all()
    admin.post("/privacy/erase", data={"address": JAN["email"], "confirmed": "yes"})
    report(event("order.updated", order("1001", customer=JAN)))
    assert db.session.scalars(select(Order.last_name)).all() == [""]
    assert db.session.scalars(select(NameKey.key)).all() == []


def test_the_upgrade_makes_stored_orders_findable_by_any_word(admin):
    report(placed("1001", customer=JAN), placed("1002"))
    keys = select(NameKey.order_id, NameKey.position, NameKey.key).order_by(NameKey.position)
    from_intake = db.session.execute(keys).all()
    table_of(NameKey).drop(connection())
    (file,) = (Path(__file__).parents[3] / "migrations/versions").glob("*_name_keys.py")
    with Operations.context(MigrationContext.configure(connection())):
        import_module(f"migrations.versions.{file.stem}").upgrade()
    db.session.commit()
    assert (db.session.execute(keys).all(), found(admin, "Müller")) == (from_intake, ["1001"])


def test_a_name_of_two_words_takes_no_statement_at_intake(app):
    with noted_queries(lambda statement, _: "order_name_keys" in statement) as queries:
        report(placed("1001"))
        report(event("order.updated", order("1001")))
    assert not queries


def test_an_order_with_several_matching_lines_counts_once_towards_the_limit(app):
    make_rule()
    report(placed("1", "SOLV-1"), placed("2", "SOLV-7", "SOLV-8", "SOLV-8"))
    assert len(db.session.scalars(select(Email.id).where(log.found_by("solv", most=2))).all()) == 2


@pytest.mark.parametrize(("permission", "sees"), [("log", (["1001"], [])), ("manage", ([], ["solvents"]))])
def test_a_user_finds_only_what_their_role_may_open(sign_in, permission, sees):
    make_rule()
    report(placed())
    client = sign_in(permissions=[permission])
    assert (found(client, "SOLV-5"), found(client, "SOLV-5", grid="Rules")) == sees
    assert ("ann@example.com" in client.get("/search?q=SOLV-5").text) == (permission == "log")
    assert client.get("/profile").html.css("form[action='/search'] [name=q]")


def test_a_user_with_nothing_to_find_has_no_search(sign_in):
    client = sign_in(permissions=["users"])
    assert not client.get("/profile").html.css(".finder")
    assert client.get("/search?q=ann").status_code == 403


def test_no_search_reads_much_of_the_orders_or_the_log(admin, monkeypatch):
    fill(10_000)
    for module in (grid, long_grid, orders, search):
        monkeypatch.setattr(module, "MAX_ROWS", 5)
    for text in ("100000500", "1", "buyer1000123@example.com", "b", "lee1000123", "mae", "SKU-3", "sku", "nobody"):
        for path in ("/search", "/orders"):
            with noted_queries(lambda sql, values: "FROM orders" in sql and (sql, values)) as queries:
                assert bool(found(admin, text, path)) == (text != "nobody"), text
            assert max(work_of(*query) for query in queries) < 2_000, (path, text)


def test_the_menu_unfolds_the_section_of_the_current_page(admin):
    def unfolded(path):
        return [words_of(each) for each in admin.get(path).html.css(".sidebar details[open] summary")]

    assert (unfolded("/log"), unfolded("/stores")) == (["Content"], ["Content", "Set-up"])
