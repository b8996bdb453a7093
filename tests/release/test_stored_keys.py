"""Orders and buyers that 1.0.0 stored under other keys are still recognised."""

import hmac

import pytest
from sqlalchemy import select, text

from pm.accounts.sign_in import authenticate
from pm.extensions.database import connection, db
from pm.extensions.schema import migrate
from pm.orders.models import Order
from pm.outbox.suppression import Suppressions
from pm.stores.lookup import buyer_key
from tests.release.test_stored import RELEASES, restored  # noqa: F401
from tests.support.admin import PASSWORD
from tests.support.builders import placed, report

pytestmark = [pytest.mark.parametrize("release", RELEASES[:1]), pytest.mark.usefixtures("restored")]
SPELLINGS = ("info@müller-bau.de", "info@xn--mller-bau-q9a.de")


def run(statement, **values):
    return connection().execute(text(statement), values)


@pytest.mark.parametrize("stored", SPELLINGS)
def test_a_hash_and_a_user_of_either_spelling_count_for_both(stored):
    salt = run("SELECT buyer_salt FROM installation").scalar_one()
    key = hmac.digest(salt.encode(), stored.encode(), "sha256")[:16].hex()
    first = "(SELECT min(id) FROM suppressions)"
    run(f"UPDATE suppressions SET buyer_key = :key, address = NULL, store_id = 1 WHERE id = {first}", key=key)
    run("UPDATE users SET email = :email WHERE email = 'owner@example.com'", email=stored)
    db.session.commit()
    migrate()
    for address in SPELLINGS:
        assert Suppressions(addresses=[address]).skip_reason(buyer_key(address), 1, optional=True)
        assert authenticate(address, PASSWORD, "192.0.2.2").email == SPELLINGS[0]


def test_a_loaded_order_keeps_its_ledger_proof_and_events_and_is_not_mailed_twice():
    run("UPDATE orders SET loaded = true, number = 'ann', number_key = 'ann' WHERE shop_id = 'ann'")
    tables = ("orders", "ledger", "proofs", "order_events")
    before = [run(f"SELECT count(*) FROM {each} WHERE shop_id = 'ann'").scalar() for each in tables]
    db.session.commit()
    migrate()
    assert all(before)
    assert [run(f"SELECT count(*) FROM {each} WHERE external_id = 'number:ann'").scalar() for each in tables] == before
    assert report(placed("ann", number="2002", email="other@example.com"))[0].queued == ["solvents"]
    assert report(placed("77", number="ann", store="de"))[0].queued == []
    assert db.session.scalars(select(Order.external_id).filter_by(number="ann")).all() == ["77"]
