"""A filter that is not valid finds nothing, in a grid, an export or an action."""

import pytest
from sqlalchemy import select

from pm.accounts.models import AuditEntry
from pm.extensions.database import db
from tests.support.admin import rows_of
from tests.support.builders import make_document, make_rule, make_source, placed, report, send
from tests.support.mailings import pdf


@pytest.fixture
def one_of_each(admin, mail):
    make_source()
    make_document(files={"": pdf("sheet")})
    make_rule(document_kinds=["safety"])
    report(placed())
    send()
    admin.submit("/suppressions/new", address="bob@example.com", scope="all")


@pytest.mark.one_database
def test_a_filter_that_is_not_valid_gives_no_row_and_its_error(admin, one_of_each):
    grids = ["/log?since=x", "/log?rule=x", "/log/accepted?since=x", "/orders?store=99", "/proof?mailing=x"]
    grids += [
        "/audit?until=31.12.",
        "/rules?status=x",
        "/documents?kind=x",
        "/suppressions?scope=9",
        "/coverage?store=x",
    ]
    for url in grids:
        assert rows_of(admin.get(url.partition("?")[0])), url
        page = admin.get(url)
        assert not rows_of(page), url
        assert page.html.css(".filters .is-invalid"), url
        assert "Nothing matches" in page.words, url


@pytest.mark.one_database
def test_a_filter_that_is_not_valid_stops_an_export_or_an_action(admin, one_of_each):
    for path in ("/proof/export", "/log/export.csv", "/log/resend-all", "/log/cancel-all", "/suppressions/lift-all"):
        page = admin.get(f"{path}?since=x&scope=x", follow_redirects=True)
        assert "is not valid, so nothing was done" in page.words, path
    assert not db.session.scalar(select(AuditEntry).filter_by(action="exported"))


@pytest.mark.one_database
def test_the_audit_trail_has_an_exports_whole_filter_but_no_buyer(admin, one_of_each):
    admin.get("/proof/export?order=1001&buyer=ann&document=ann@example.com&since=2026-01-01").close()
    entry = db.session.scalars(select(AuditEntry).filter_by(action="exported")).one()
    assert entry.details == {"filter": "order=1001&buyer=…&document=…&since=2026-01-01"}
