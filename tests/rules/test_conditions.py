"""What follows from a rule's or a document's `when`, beyond the match itself."""

import pytest
from sqlalchemy import select

from pm.extensions.database import db
from pm.orders.models import EventType, Order
from pm.outbox import reasons
from pm.outbox.models import Status
from pm.reports.coverage import covers_of, document_gaps, uncovered_sales
from pm.reports.explain import Closeness, Verdict, explain
from pm.reports.sales import sold_skus
from tests.support.builders import (
    event,
    line,
    make_document,
    make_rule,
    order,
    placed,
    report,
    saved,
    send,
    the_email,
)
from tests.support.mailings import pdf, proofs

IN_GERMANY = {"field": "order.country", "in": ["DE"]}
SOLVENTS = {"field": "item.category", "in": ["Solvents"]}


def explained():
    return {each.rule.code: each for each in explain(db.session.scalar(select(Order)))}


def shipped_from(lot, id):
    return event(
        "shipment.created", "1001", shipment={"id": id, "lines": [{"line_id": "1", "attributes": {"lot": lot}}]}
    )


def document(code, *when, skus=""):
    made = make_document(code, skus, files={"": pdf(code)})
    made.when = list(when)
    return saved(made)


@pytest.mark.one_database
def test_an_explanation_names_the_condition_after_the_sku(app):
    make_rule("german", when=[IN_GERMANY])
    make_rule("glue", "GLUE", when=[IN_GERMANY])
    make_rule("category", "", when=[SOLVENTS])
    make_rule("bulk", when=[{"field": "item.qty", "at_least": 3}])
    report(placed(country="FR", lines=[line(qty=3, qty_refunded=1)]))
    found = explained()
    assert {code: (each.verdict, each.closeness) for code, each in found.items()} == {
        "german": (Verdict.CONDITION, Closeness.MATCHES),
        "glue": (Verdict.SKU, Closeness.UNRELATED),
        "category": (Verdict.CONDITION, Closeness.UNRELATED),
        "bulk": (Verdict.CONDITION, Closeness.MATCHES),
    }
    assert found["german"].words == "A condition is not met: the country is DE. The order has FR."
    assert found["bulk"].words.endswith("Line 1, SOLV-5, has 2.")


@pytest.mark.one_database
def test_an_explanation_tells_of_a_condition_that_has_been_removed_since(app):
    rule = make_rule(when=[IN_GERMANY])
    report(placed(country="FR"))
    rule.when = []
    db.session.commit()
    assert "did not meet its conditions. Conditions: the country is DE." in explained()["solvents"].words


@pytest.mark.one_database
def test_a_waiting_email_follows_its_order_out_of_the_conditions_and_back(app):
    make_rule(when=[IN_GERMANY], delay_minutes=60)
    report(placed(country="DE"))
    report(event("order.updated", order(country="FR", updated_at="2030-01-01T00:00:00Z")))
    assert (the_email().status, the_email().error) == (Status.CANCELLED, reasons.CONDITIONS_UNMET)
    report(event("order.updated", order(country="DE", updated_at="2030-01-02T00:00:00Z")))
    assert the_email().status == Status.PENDING


def test_coverage_counts_the_units_that_fail_a_condition(app):
    rule = make_rule(skus="", when=[SOLVENTS, {"field": "order.total", "at_least": 100}])
    lines = [line(categories=["Solvents"])]
    report(*(placed(str(total), total=total, lines=lines) for total in (10, 20, 100, 200, 300)))
    (sold,) = sold_skus()
    assert [(cover.rule.id, cover.partly) for cover in covers_of(sold)] == [(rule.id, True)]
    assert (sold.units, [sale.units for sale in uncovered_sales(sold)]) == (5, [2])


def test_a_document_is_chosen_by_conditions_in_the_email_and_in_coverage(mail):
    make_rule(document_kinds=["safety"])
    document("solvents", SOLVENTS)
    document("acme", {"field": "item.brand", "in": ["Acme"]}, skus="SOLV-*")
    report(placed(lines=[line(categories=["Chemicals > Solvents"]), line("GLUE", "2", brand="Acme")]))
    send()
    assert [proof.document for proof in proofs()] == ["solvents"]
    assert [gap.sold.sku for gap in document_gaps(sold_skus(), "safety")] == ["GLUE"]


@pytest.mark.one_database
def test_a_buyer_lacks_the_certificate_of_a_lot_that_is_shipped_after_their_email(mail):
    make_rule(document_kinds=["safety"], trigger=EventType.SHIPPED)
    for lot in ("L1", "L2"):
        document(lot, {"field": "item.attributes.lot", "in": [lot]})
    report(placed(), shipped_from("L1", "S1"))
    send()
    assert ([proof.document for proof in proofs()], the_email().lacks_documents_for) == (["L1"], None)
    report(shipped_from("L2", "S2"))
    assert the_email().lacks_documents_for == "SOLV-5"
