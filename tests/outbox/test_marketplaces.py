"""Marketplace buyers, and buyers who declined marketing."""

import pytest
from sqlalchemy import literal, select

from pm.addresses import address_key
from pm.extensions.database import db
from pm.mailings.audience import marketplace_notes
from pm.outbox import reasons
from pm.outbox.marketplaces import at_a_marketplace, is_marketplace_address
from pm.reports.backtest import backtest
from pm.stores.lookup import find_store
from pm.stores.models import Store
from tests.support.builders import make_rule, placed, report, send, set_settings, the_email
from tests.support.mailings import counted, queued

AMAZON = "x7k2@marketplace.amazon.de"


@pytest.mark.parametrize(
    ("domains", "address", "expected"),
    [
        ("", "A@Marketplace.Amazon.co.uk", True),
        ("", "a@m.marketplace.amazon.com", True),
        ("", "a@members.ebay.com", True),
        ("", "a@amazon.com", False),
        ("", "marketplace.amazon.de@example.com", False),
        ("", "", False),
        ("*@Relay.example; @other.example", "a@relay.example", True),
        ("*@Relay.example; @other.example", "a@other.example", True),
        ("a_b.example", "a@a-b.example", False),
        ("none", AMAZON, False),
    ],
)
def test_a_marketplace_is_known_by_its_domain_in_python_and_in_sql(app, domains, address, expected):
    set_settings(marketplace_domains=domains)
    assert is_marketplace_address(address) == expected
    assert db.session.scalar(select(at_a_marketplace(literal(address_key(address))))) == expected


def test_a_marketplace_buyer_gets_no_optional_mail(mail):
    make_rule(optional=True)
    report(placed(email=AMAZON))
    send()
    assert (the_email().status, the_email().error, mail.received) == ("cancelled", reasons.MARKETPLACE, [])


def test_a_marketplace_buyer_gets_essential_mail_without_a_link(mail):
    db.session.get(Store, find_store("default").id).url = "https://shop.example"
    make_rule()
    report(placed("1", email=AMAZON), placed("2"))
    send()
    linked = {str(each.message["To"].addresses[0].addr_spec): "href" in each.html for each in mail.received}
    assert linked == {AMAZON: False, "ann@example.com": True}


@pytest.mark.parametrize(
    ("needed", "consent", "optional", "goes"),
    [("on", False, True, False), ("on", None, True, True), ("on", False, False, True), ("off", False, True, True)],
)
def test_declined_marketing_stops_optional_mail_where_the_store_needs_consent(mail, needed, consent, optional, goes):
    set_settings(find_store("default"), optional_needs_consent=needed)
    make_rule(optional=optional)
    report(placed(customer={"email": "ann@example.com", "accepts_marketing": consent}))
    send()
    assert (the_email().error, len(mail.received)) == ((None, 1) if goes else (reasons.NO_CONSENT, 0))


def test_an_optional_mailing_counts_neither_as_a_buyer_to_mail(mail):
    set_settings(optional_needs_consent="on")
    declined = {"email": "bob@example.com", "accepts_marketing": False}
    report(placed("1"), placed("2", email=AMAZON), placed("3", customer=declined))
    mailing = counted(make_rule(optional=True))
    assert mailing.tally == {"mailed": 1, "unreachable": 2}
    assert list(marketplace_notes(mailing)) == ["Left out, since marketplaces allow no optional mail: 1."]


def test_a_backtest_and_a_recall_count_marketplace_buyers_apart(mail, admin):
    report(placed("1"), placed("2", email=AMAZON), placed("3", email=AMAZON))
    result = backtest(rule := make_rule())
    assert (result.buyers, result.marketplace_buyers) == (2, 1)
    assert "Mailed through a marketplace: 1." in admin.get(f"/mailings/{counted(rule).id}").text
    assert "Mailed through a marketplace: 1." in admin.get(f"/mailings/{queued(rule).id}").text
