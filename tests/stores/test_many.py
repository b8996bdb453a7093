"""A thousand stores, each with settings of its own."""

from datetime import date
from zoneinfo import available_timezones

import pytest

from pm.extensions.database import db
from pm.rules.models import Rule
from pm.stores.models import Setting, Store
from tests.support.builders import ago, change_emails, emails, make_rule, placed, report, send
from tests.support.commands import pm
from tests.support.forms import filled_in
from tests.support.mailings import queued

pytestmark = pytest.mark.slow


@pytest.fixture
def stores(app):
    zones = sorted(available_timezones())
    stores = [Store(code=f"s{n}", name=f"Store {n}", timezone=zones[n % len(zones)]) for n in range(1, 1_001)]
    db.session.add_all(stores)
    db.session.flush()
    db.session.add_all(
        Setting(store_id=store.id, key=f"{kind}_retention_days", value=store.code[1:])
        for store in stores
        for kind in ("log", "order", "proof")
    )
    ids = [store.id for store in stores]
    db.session.commit()
    return ids


def test_each_is_pruned_by_its_own_retention(stores):
    make_rule()
    report(*(placed(code, store=code) for code in ("default", "s1", "s499", "s501", "s1000")))
    change_emails(status="sent", finished_at=ago(days=500))
    pm("prune")
    assert [email.order.number for email in emails()] == ["s501", "s1000"]


def test_a_rule_for_them_all_is_mailed_shown_and_saved(stores, mail, admin):
    report(placed(store="s1000", placed_at="2026-03-15T12:00:00Z"))
    rule = make_rule(store_ids=stores)
    mailing = queued(rule, since=date(2026, 3, 1), until=date(2026, 3, 31))
    send()
    assert len(mail.received) == 1
    pages = ["/", "/log", "/orders", "/coverage", "/settings", f"/rules/{rule.id}", f"/mailings/{mailing.id}"]
    assert {admin.get(page, follow_redirects=True).status_code for page in pages} == {200}
    assert pm("backtest", rule.code).stdout.splitlines()[1].startswith("1 ")
    form = filled_in(admin.get(f"/rules/{rule.id}"), {"name": "Renamed"})
    admin.post(f"/rules/{rule.id}", data=form, content_type="multipart/form-data")
    saved = db.session.get_one(Rule, rule.id, populate_existing=True)
    assert (saved.name, len(saved.store_ids)) == ("Renamed", 1_000)
