import pytest

from pm.extensions.database import db
from pm.orders.models import Order
from pm.privacy.actions import erase, export
from tests.support.builders import make_rule, placed, report, the_email


@pytest.mark.parametrize(
    ("stored", "asked"),
    [
        ("Mia Muster <mia@example.com>", "mia@example.com"),
        ("mia@example.com; max@example.com", "MIA@example.com"),
        ("karl.example.com", "karl.example.com"),
        ("info@müller-bau.de", "info@xn--mller-bau-q9a.de"),
        ("info@xn--mller-bau-q9a.de", "info@MÜLLER-bau.de"),
    ],
)
def test_whatever_was_stored_can_be_found_exported_and_erased(app, admin, stored, asked):
    make_rule()
    report(placed("1", email=stored), placed("2", "SOCK", email="Jo <jomia@example.com>"))
    assert admin.post("/privacy/export", data={"address": asked}).json["orders"][0]["email"] == stored
    assert len(export(asked)["orders"]) == 1
    erase(asked)
    assert sorted(order.email for order in db.session.query(Order)) == ["", "Jo <jomia@example.com>"]
    assert the_email().recipient == ""
