"""Mailings that 1.0.0 left unfinished go on."""

import json

import pytest

from pm import clock
from pm.extensions.database import db
from pm.extensions.schema import migrate
from pm.mailings import actions
from pm.outbox.models import Mailing
from tests.release.test_stored import RELEASES, restored  # noqa: F401
from tests.release.test_stored_keys import run
from tests.support.builders import emails
from tests.support.mailings import walked

pytestmark = [pytest.mark.parametrize("release", RELEASES[:1]), pytest.mark.usefixtures("restored")]


def upgraded():
    db.session.commit()
    migrate()
    return walked(db.session.get_one(Mailing, 1))


def test_a_buyer_who_was_queued_already_counts_as_mailed_and_not_as_left_out():
    run("UPDATE mailings SET walking = true")
    mailing = upgraded()
    assert (mailing.tally["mailed"], mailing.tally.get("waiting")) == (1, None)
    assert [each.recipient for each in emails() if each.mailing_id] == ["ann@example.com"]


@pytest.mark.parametrize("address", ["", "ann@xn--mller-bau-q9a.de"])
def test_a_buyer_whose_email_has_failed_gets_no_second_one(address):
    run("UPDATE mailings SET walking = true, outdated = false")
    run("UPDATE orders SET email = :address, email_key = :address WHERE shop_id = 'ann'", address=address)
    run("DELETE FROM ledger")
    failed = "status = 'failed', finished_at = created_at, buyer_key = :key"
    run(f"UPDATE emails SET {failed} WHERE mailing_id = 1", key="the old spelling's" if address else None)
    order_id = run("SELECT order_id FROM emails WHERE mailing_id = 1").scalar_one()
    upgraded()
    assert [each.status for each in emails() if each.mailing_id and each.order_id == order_id] == ["failed"]


def test_a_mailing_whose_rule_is_gone_keeps_its_figures():
    run("UPDATE mailings SET walking = true, rule_id = 999")
    before = json.loads(run("SELECT CAST(tally AS text) FROM mailings").scalar_one())
    mailing = upgraded()
    assert (mailing.tally, mailing.in_progress) == (before, False)
    assert before["mailed"] == 1


def test_an_unconfirmed_mailing_starts_at_the_first_confirmation():
    run("DELETE FROM emails WHERE mailing_id = 1")
    run("UPDATE mailings SET confirmed_at = NULL")
    mailing = upgraded()
    mailing.counted_at = clock.now()
    db.session.commit()
    assert actions.confirm(mailing, "owner@example.com", mailing.fingerprint)
    assert walked(mailing).confirmed_at
    assert [each.recipient for each in emails() if each.mailing_id] == ["ann@example.com"]
