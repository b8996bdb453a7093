import pytest
from sqlalchemy import func, select

from pm.extensions.database import db
from pm.outbox import reasons
from pm.outbox.actions import add_suppression, set_opt_out
from pm.outbox.suppression import DOMAIN_SUPPRESSED, Suppression, suppress
from pm.privacy.export import all_held_on
from pm.stores.lookup import find_store
from tests.support.admin import errors_of, rows_of
from tests.support.builders import emails, make_rule, placed, report, send
from tests.support.mailings import queued

DOMAIN = "*@marketplace.example"


def lift_first():
    return f"/suppressions/{db.session.scalar(select(func.min(Suppression.id)))}/lift"


def order_as(*addresses, sku="SOLV-5"):
    report(*(placed(f"{sku} {address}", sku, email=address) for address in addresses))
    send()


def test_a_whole_domain_gets_no_mail_until_it_is_lifted(admin, mail):
    make_rule()
    admin.submit("/suppressions/new", address="*@Marketplace.example", scope="all")
    order_as("ann@MARKETPLACE.example", "bob@eu.marketplace.example")
    assert mail.recipients == ["bob@eu.marketplace.example"]
    assert emails()[0].error.is_a(DOMAIN_SUPPRESSED)
    assert "along with its whole domain" in admin.get(f"/orders/{emails()[0].order_id}").words
    assert [each["address"] for each in all_held_on("ann@marketplace.example")["suppressions"]] == [DOMAIN]
    assert DOMAIN in rows_of(admin.get("/suppressions?q=ann@marketplace.example"))[0]
    assert f"whole domains: {DOMAIN}" in admin.get("/suppressions/lift-all").words

    admin.post(lift_first(), data={"confirmed": "yes"})
    order_as("cy@marketplace.example")
    assert mail.recipients[1:] == ["cy@marketplace.example"]


def test_a_mailing_leaves_a_suppressed_domain_out_however_it_is_spelled(mail):
    order_as("ann@xn--bcher-kva.example", "bob@example.com")
    add_suppression("*@bücher.example", None, None)
    queued(make_rule())
    assert [each.status for each in emails()] == ["cancelled", "pending"]


def test_a_domain_can_be_kept_from_optional_mail_alone(mail):
    make_rule()
    make_rule("care", "CARE", optional=True)
    add_suppression(DOMAIN, find_store("default").id, None)
    set_opt_out(DOMAIN, find_store("default").id, opted_out=False)
    order_as("ann@marketplace.example")
    order_as("ann@marketplace.example", sku="CARE")
    assert [each.status for each in emails()] == ["sent", "cancelled"]


def test_a_buyer_whose_mailbox_is_a_star_does_not_speak_for_the_domain(mail):
    make_rule()
    suppress(DOMAIN, reasons.MAILBOX_REFUSED)
    order_as(DOMAIN, "ann@marketplace.example")
    assert mail.recipients == ["ann@marketplace.example"]


@pytest.mark.one_database
def test_a_star_elsewhere_is_refused(admin):
    assert "A * can only" in str(errors_of(admin.submit("/suppressions/new", address="a*@example.com", scope="all")))


@pytest.mark.one_database
def test_lifting_an_address_says_that_its_domain_is_still_suppressed(admin):
    add_suppression("ann@marketplace.example", None, None)
    add_suppression(DOMAIN, None, None)
    page = admin.post(lift_first(), data={"confirmed": "yes"}, follow_redirects=True)
    assert f"the one for {DOMAIN} still stops all mail" in page.words
