import pytest

from pm.errors import UserError
from pm.extensions.database import db
from pm.orders.models import Order
from pm.outbox import reasons
from pm.setup.actions import delete_source, import_file
from pm.stores.models import Source
from tests.support.builders import emails, event, make_rule, make_source, placed, report, the_email


@pytest.fixture
def source(app):
    make_rule(delay_minutes=60)
    source = make_source(kind="woocommerce", api_url="https://staging.example.com")
    report(placed("1"))
    return source


@pytest.mark.parametrize("code", ["shop", "renamed"])
def test_a_source_that_is_made_again_mails_nobody_twice(source, code):
    delete_source(source)
    assert report(placed("1"), source=code)[0].queued == []
    assert (db.session.query(Order).count(), the_email().status) == (1, "pending")


def test_a_cancellation_reaches_the_email_of_a_source_that_was_made_again(source):
    delete_source(source)
    report(event("order.cancelled", "1"), source="unrelated")
    assert the_email().status == "pending"
    report(event("order.cancelled", "1"))
    assert the_email().status == "cancelled"


def test_another_buyers_order_with_the_id_of_a_deleted_sources_is_its_own(source):
    delete_source(source)
    report(placed("1", email="bob@example.com", placed_at="2026-02-03T00:00:00Z"))
    assert [email.recipient for email in emails()] == ["ann@example.com", "bob@example.com"]


def test_the_question_on_deleting_offers_to_cancel_what_waits(source, admin):
    url = f"/sources/{source.id}/delete"
    assert "Emails that wait: 1." in admin.get(url).text
    admin.post(url, data={"confirmed": "yes", "cancel_waiting": "yes"})
    assert the_email().error == reasons.SOURCE_DELETED


@pytest.mark.parametrize(("same_shop", "orders"), [(True, 1), (False, 2)])
def test_an_import_that_changes_the_address_needs_an_answer_and_follows_it(source, tmp_path, same_shop, orders):
    (file := tmp_path / "setup.toml").write_text(
        '[[sources]]\ncode = "shop"\nkind = "woocommerce"\napi_url = "https://live.example.com"'
    )
    with pytest.raises(UserError, match="--same-shop or --other-shop"):
        import_file(file)
    import_file(file, same_shop)
    report(placed("1", email="bob@example.com"))
    assert db.session.query(Order).count() == orders


@pytest.mark.parametrize(("answer", "orders"), [("yes", 1), ("no", 2)])
def test_the_form_asks_whether_a_new_address_is_the_same_shop(source, admin, monkeypatch, answer, orders):
    monkeypatch.setattr("pm.intake.polling.schedule.check_access", lambda source: None)
    url = f"/sources/{source.id}/polling"
    form = {"api_url": "https://live.example.com", "consumer_key": "key", "consumer_secret": "secret"}
    assert "Is the new address the same shop?" in admin.post(url, data=form).text
    admin.post(url, data=form | {"same_shop": answer})
    db.session.close()
    assert db.session.query(Source.api_url).scalar() == "https://live.example.com"
    report(placed("1", email="bob@example.com"))
    assert db.session.query(Order).count() == orders
