import pytest

from pm.errors import UserError
from pm.mailings import actions, forecast
from pm.mailings.decisions import to_mail
from tests.support.builders import emails, line, make_rule, make_source
from tests.support.mailings import confirmed, counted, load, walked

LOT = {"field": "item.attributes.lot", "in": ["L261"]}


@pytest.fixture
def buyers(app):
    make_source()
    bought = [
        ("ann", "SOLV-5", "L261"),
        ("ann", "SOLV-5", ""),
        ("bob", "SOLV-5", "L9"),
        ("cy", "SOLV-5", ""),
        ("di", "X", ""),
    ]
    for number, (name, sku, lot) in enumerate(bought):
        load(str(number), email=f"{name}@example.com", lines=[line(sku, attributes={"lot": lot})])


def mailed(mailing):
    assert actions.confirm(mailing, "ann@shop.example")
    walked(mailing)
    return {email.recipient: len(email.items) for email in emails()}


def test_buyers_whose_lot_is_unknown_are_counted_apart_and_left_out(buyers):
    mailing = counted(make_rule(when=[LOT]))
    assert (mailing.tally, mailing.unknown_lots) == ({"mailed": 1, "unknown_lot": 1}, 0)
    assert mailed(mailing) == {"ann@example.com": 1}


def test_the_admin_can_include_them_and_an_older_count_then_starts_nothing(buyers, admin):
    mailing = counted(make_rule(when=[LOT]))
    seen, page = mailing.fingerprint, f"/mailings/{mailing.id}"
    assert "1 buyer is left out, since their lot" in admin.get(page).text
    admin.post(f"{page}/unknown-lots", data={"included": "yes"})
    assert "with an unknown lot or serial number: 1" in admin.get(page).text
    assert not actions.confirm(mailing, "ann@shop.example", seen)
    assert mailed(mailing) == {"ann@example.com": 2, "cy@example.com": 1}


def test_a_rule_that_allows_unknown_lots_includes_them_and_still_counts_them(buyers):
    mailing = counted(make_rule(when=[LOT | {"or_unknown": True}]))
    assert (to_mail(mailing), mailing.unknown_lots) == (2, 1)


def test_a_rule_that_names_only_a_lot_never_widens_to_every_product(buyers):
    mailing = counted(rule := make_rule(skus="", when=[LOT]))
    actions.include_unknown_lots(mailing, included=True)
    assert walked(mailing).tally == {"mailed": 1}
    assert "names no product" in next(forecast.blind_spots(mailing, rule))


def test_a_confirmed_mailing_keeps_its_buyers(buyers):
    with pytest.raises(UserError, match="already confirmed"):
        actions.include_unknown_lots(confirmed(make_rule(when=[LOT])), included=True)
