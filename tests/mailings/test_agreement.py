"""A mailing's forecast, what it sends and its report agree, whatever happens in between."""

from itertools import count

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pm.extensions.database import db
from pm.mailings import actions, audience, buyers, rule_report
from pm.mailings.decisions import to_mail
from pm.mailings.queueing import scan_for
from pm.mailings.report import progress
from pm.outbox import reasons
from pm.outbox.by_hand.changes import resend
from pm.outbox.models import Email
from pm.outbox.suppression import suppress
from pm.privacy.actions import erase
from pm.sending.forecast import forecast_resend
from tests.support.builders import event, make_rule, make_store, placed, report, send, set_settings
from tests.support.mail import HANG_UP
from tests.support.mailings import counted, load, queued, walked

# For each kind of buyer: what the forecast says, how many messages then arrive, and what the rule's report says.
KINDS = {
    "plain": ("mailed", 1, "reached"),
    "twice": ("mailed", 1, "reached"),
    "other-pending": ("mailed", 1, "reached"),
    "other-cancelled": ("mailed", 1, "reached"),
    "refused": ("mailed", 0, "not_reached"),
    "later": ("mailed", 0, "pending"),
    "received": ("received", 0, "reached"),
    "doubted": ("received", 0, "in_doubt"),
    "pending": ("waiting", 1, "reached"),
    "pending-cancelled": ("waiting", 0, "not_reached"),
    "suppressed": ("unreachable", 0, "not_reached"),
    "invalid": ("unreachable", 0, "not_reached"),
    "erased": ("erased", 0, None),
    "cancelled": (None, 0, None),
}
STORES = st.sampled_from([["default"], ["de"], ["default", "de"]])
MIXES = st.lists(st.tuples(st.sampled_from(list(KINDS)), STORES), min_size=1, max_size=6)


class Shop:
    """One example's buyers, with a product and a rule of their own."""

    def __init__(self, number, mix):
        self.sku = f"P{number}"
        self.buyers = {
            f"{kind}.{number}.{position}.{store}": (kind, store, _address(kind, f"{number}.{position}"))
            for position, (kind, stores) in enumerate(mix)
            for store in stores
        }

    def of(self, *kinds):
        return {id: buyer for id, buyer in self.buyers.items() if buyer[0] in kinds}

    def buy(self, *kinds, suffix=""):
        for id, (_, store, address) in self.of(*kinds).items():
            report(placed(id + suffix, self.sku, email=address, store=store))

    def cancel(self, kind, suffix=""):
        for id in self.of(kind):
            report(event("order.cancelled", id + suffix))

    def expected(self, column):
        return sorted((id, KINDS[kind][column]) for id, (kind, *_) in self.buyers.items() if KINDS[kind][column])


def _address(kind, name):
    return f"no address {name}" if kind == "invalid" else f"{kind}.{name}@example.com"


def _by_buyer(pairs):
    return sorted((number.removesuffix("+"), value) for number, value in pairs)


def _rule_after_the_sales(shop):
    with_own_email = {"received", "doubted", "pending", "pending-cancelled"}
    shop.buy(*KINDS.keys() - with_own_email)
    shop.buy("twice", suffix="+")
    shop.cancel("cancelled")
    rule = make_rule(shop.sku.lower(), shop.sku)
    shop.buy("received", "doubted")
    _send_all()
    shop.buy("pending", "pending-cancelled")
    shop.buy("other-pending", "other-cancelled", suffix="+")
    for address in {address for *_, address in shop.of("suppressed").values()}:
        suppress(address, "550")
    for address in {address for *_, address in shop.of("erased").values()}:
        erase(address)
    db.session.commit()
    return rule


def _send_all():
    for _ in range(3):  # a buyer's emails go one after the other
        send()


def test_for_any_mix_of_buyers_the_forecast_what_is_sent_and_the_report_agree(mail, monkeypatch):
    make_store("de")
    set_settings(batch_size=100_000)
    mail.on["DATA"] = lambda address: {
        "doubted": HANG_UP,
        "refused": "552 5.3.4 Message too big",
        "later": "451 Later",
    }.get(address.partition(".")[0])
    numbers = count()

    @settings(max_examples=6)
    @given(MIXES, st.integers(1, 4), st.booleans(), st.booleans())
    @example([(kind, ["default", "de"]) for kind in KINDS], 3, True, True)
    def check(mix, batch, stopped_once, latecomer):
        monkeypatch.setattr(buyers, "ORDERS_PER_STEP", 500)
        shop = Shop(next(numbers), mix)
        rule = _rule_after_the_sales(shop)
        if stopped_once:
            actions.stop(queued(rule))
        mailing = counted(rule)
        assert _by_buyer((row[1], row[0]) for row in audience.rows(mailing)) == shop.expected(0)
        forecast, promised = mailing.tally, to_mail(mailing)

        assert actions.confirm(mailing, "ann", mailing.fingerprint)
        while not mailing.confirmed_at:
            scan_for(mailing.id, seconds=0)
        if latecomer:
            load(f"late.{shop.sku}", shop.sku, email=f"late.{shop.sku}@example.com")
        monkeypatch.setattr(buyers, "ORDERS_PER_STEP", batch)
        assert (walked(mailing).tally, mailing.expected) == (forecast, promised)
        assert progress(mailing)["waiting"] == promised

        shop.cancel("pending-cancelled")
        shop.cancel("other-cancelled", suffix="+")
        mail.received.clear()
        _send_all()
        arrived = sorted(each for each in mail.recipients if not each.startswith(("refused", "later")))
        assert arrived == sorted(address for kind, _, address in shop.buyers.values() if KINDS[kind][1])
        assert _by_buyer((row["order"], row["status"]) for row in rule_report.rows(rule.id)) == shop.expected(2)
        assert progress(mailing)["reached"] == len(shop.of("plain", "twice", "other-pending", "other-cancelled"))

    check()


@pytest.fixture
def rule(mail):
    report(placed("1"), placed("2", email="bob@example.com"))
    return make_rule(active=False)


def statuses(rule):
    return sorted((row["order"], row["status"]) for row in rule_report.rows(rule.id))


def test_a_second_mailing_mends_the_report_of_a_stopped_one_whose_resend_then_mails_nobody(rule, mail):
    actions.stop(first := queued(rule))
    assert statuses(rule) == [("1", "not_reached"), ("2", "not_reached")]
    queued(rule)
    assert (statuses(rule), progress(first)) == ([("1", "pending"), ("2", "pending")], {"waiting": 2})
    send()
    assert (statuses(rule), progress(first)) == ([("1", "reached"), ("2", "reached")], {"reached": 2})
    question = forecast_resend(Email.mailing_id == first.id)
    assert (question.going.total(), list(question.left_out)) == (0, [reasons.ALREADY_RECEIVED])
    resend(Email.mailing_id == first.id)
    _send_all()
    assert (len(mail.received), progress(first)) == (2, {"reached": 2})


def test_resending_two_stopped_mailings_at_once_mails_each_buyer_once(rule, mail):
    actions.stop(queued(rule))
    actions.stop(queued(rule))
    resend(Email.rule_id == rule.id)
    _send_all()
    assert sorted(mail.recipients) == ["ann@example.com", "bob@example.com"]


@pytest.mark.one_database
def test_a_buyer_whom_two_mailings_skip_is_in_the_report_once(rule):
    rule.active = True
    report(placed("3", email="cy@example.com"))
    queued(rule)
    queued(rule)
    assert statuses(rule) == [("1", "pending"), ("2", "pending"), ("3", "pending")]
