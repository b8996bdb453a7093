import csv
import hashlib

import pytest
from sqlalchemy import delete, select

from pm.accounts.models import AuditEntry
from pm.extensions.database import db
from pm.orders.models import Order
from pm.outbox.models import Email
from tests.support.admin import queries_for, rows_of
from tests.support.builders import emails, make_document, make_rule, placed, report, send
from tests.support.mailings import pdf, proofs, queued


@pytest.fixture
def sent(mail):
    """Two shops each have an order 1001."""
    make_document("thinner", "SOLV-1", files={"": pdf("thinner")})
    make_document("thinner-2", "SOLV-2", files={"": pdf("strong")})
    make_rule(document_kinds=["safety"])
    for source, id, sku, address in (
        ("shop", "1001", "SOLV-1", "ann@example.com"),
        ("shop", "1002", "SOLV-2", "=1+1@example.com"),
        ("other", "1001", "SOLV-2", "bob@example.com"),
    ):
        report(placed(id, sku, email=address), source=source)
        send()


def test_proof_is_searched_by_order_buyer_document_and_day(sent, sign_in):
    support = sign_in("support")
    for query, buyers in {
        "order=%231001": "ba",
        "buyer=ANN": "a",
        "document=thinner": "a",
        "document=THINNER-2": "b=",
        f"document={hashlib.sha256(pdf('thinner')).hexdigest()}": "a",
        "order=1001&document=thinner-2": "b",
        "until=2020-01-01": "",
        "since=2020-01-01": "b=a",
    }.items():
        assert "".join(row[2][0] for row in rows_of(support.get(f"/proof?{query}"))) == buyers, query
    assert queries_for(support, "/proof") == queries_for(support, "/proof?buyer=ann")


@pytest.mark.one_database
def test_a_recall_without_a_pdf_is_found_by_its_mailing_and_by_its_rule(sent, admin):
    mailing = queued(make_rule("recall", "SOLV-1"))
    send()
    assert f"/proof?mailing={mailing.id}" in admin.get(f"/mailings/{mailing.id}").text
    for query in (f"mailing={mailing.id}", "document=Recall"):
        assert [row[2] for row in rows_of(admin.get(f"/proof?{query}"))] == ["ann@example.com"]
    assert "Enter the number of a mailing" in admin.get(f"/proof?mailing={2**70}").words


def test_the_export_follows_the_filters_opens_as_text_and_is_audited(sent, admin):
    (row,) = csv.DictReader(admin.get("/proof/export?buyer=%3D1").data.decode("utf-8-sig").splitlines())
    assert (row["order"], row["recipient"], row["revision"]) == ("1002", "'=1+1@example.com", "1")
    entry = db.session.scalars(select(AuditEntry).filter_by(kind="proofs")).one()
    assert (entry.action, entry.subject, entry.details) == ("exported", "", {"filter": "buyer=…"})


@pytest.mark.one_database
def test_one_orders_proof_can_be_printed_and_its_file_fetched_after_the_order_has_gone(sent, admin):
    words = admin.get(f"/proof/orders/{emails()[0].order_id}").words
    assert all(fact in words for fact in ("ann@example.com", proofs()[0].sha256, "250 2.0.0 queued as 1"))
    assert "bob@example.com" not in words

    for model in (Email, Order):
        db.session.execute(delete(model))
    assert "ann@example.com" in admin.get(f"/proof/{proofs()[0].id}/order").words
    assert admin.get(f"/proof/{proofs()[0].id}/file").data == pdf("thinner")


@pytest.mark.one_database
def test_proof_needs_the_log_permission(sign_in):
    assert sign_in(permissions=["manage", "config"]).get("/proof").status_code == 403
    assert "No proof yet" in sign_in(permissions=["log"]).get("/proof").words
