import pytest
from sqlalchemy import delete, select, update

from pm.extensions.database import db
from pm.intake.events import take_events
from pm.matching.matcher import Conditions
from pm.orders.batch import OrderBatch
from pm.orders.facts import facts_of
from pm.orders.items import matched_items
from pm.orders.models import Order, OrderEvent
from pm.orders.schema import PlatformEvent
from pm.outbox.models import Email
from pm.outbox.queue import NewEmail, insert_emails
from pm.reports.explain import explain
from pm.rules.models import RuleChange
from pm.setup.actions import delete_store
from tests.reports.builders import load
from tests.support.admin import counting_queries
from tests.support.builders import (
    ago,
    change_emails,
    event,
    line,
    make_rule,
    make_source,
    make_store,
    order,
    placed,
    report,
    saved,
    send,
    set_settings,
    shipped,
)

pytestmark = [pytest.mark.usefixtures("app"), pytest.mark.one_database]
SHIRT = [line("SHIRT", "1"), line("SHIRT-M", "2", parent_id="1")]


def stored(number="1001"):
    return db.session.scalars(select(Order).filter_by(number=number)).one()


def verdict(number="1001"):
    (explanation,) = explain(stored(number))
    return f"{explanation.verdict}: {explanation.detail}"


def edit(rule, **changes):
    for name, value in changes.items():
        setattr(rule, name, value)
    saved(rule)


def test_a_waiting_email_says_when_it_is_due_and_what_holds_it():
    make_rule()
    report(placed())
    assert verdict().startswith("email: The email to ann@example.com is due on ")
    assert verdict().endswith("It is held back. No mail server is set.")


def test_an_email_that_is_tried_again_gives_the_last_error(mail):
    make_rule()
    report(placed())
    change_emails(attempts=2, error="The mail server refused the message: 451 Busy.")
    assert verdict().endswith("2 attempts have failed. The mail server refused the message: 451 Busy.")


def test_a_sent_email_says_who_got_it_and_is_still_known_once_pruned(mail):
    make_rule()
    report(placed())
    send()
    assert verdict().startswith("email: The mail server accepted the email to ann@example.com on ")
    db.session.execute(delete(Email))
    assert verdict().startswith("email: The email went out on ")


def test_an_email_in_test_mode_does_not_claim_to_reach_the_buyer(mail):
    set_settings(test_mode="on", test_mode_recipient="me@example.com")
    make_rule()
    report(placed())
    assert verdict().endswith("Test Mode will send it to me@example.com instead.")
    send()
    assert verdict().startswith("email: Test Mode sent the email to me@example.com on ")
    db.session.execute(delete(Email))
    assert verdict() == "email: An email was queued and did not reach the buyer. It is no longer in the log."


def test_a_failed_or_cancelled_email_gives_its_reason():
    make_rule()
    report(placed("1", email=""), placed("2"))
    report(event("order.cancelled", "2"))
    assert verdict("1") == "email: The email failed. The order has no email address."
    assert verdict("2") == "email: The email was cancelled. The order was cancelled."


def test_an_edited_order_points_to_the_email_of_the_one_it_replaces(mail):
    make_rule()
    report(placed("1"))
    send()
    report(placed("2", replaces="1"))
    assert verdict("2").endswith("for the order that this one replaces.")


def test_a_mailing_counts_for_each_order_that_its_email_names():
    load(order("1"), order("2"), order("3"))
    rule = make_rule()
    named = [stored("1"), stored("2")]
    items = [item for each in named for item in matched_items(each.id, rule.conditions.check(facts_of(each)).matches)]
    insert_emails([NewEmail(rule, named[1].id, named[1].store_id, "ann@example.com", items, ago(), mailing_id=1)])
    assert [verdict(number).split()[:3] for number in "12"] == [["email:", "A", "mailing"]] * 2
    assert verdict("3").startswith("loaded:")


def test_the_first_reason_against_a_rule_is_given():
    store = make_store(name="Laden")
    terms = {"active": False, "sends_email": False, "store_ids": [store.id], "customer_groups": ["trade"]}
    rule = make_rule(skus="GLUE", shows_block=True, **terms)
    report(placed(customer_group="retail"))
    assert verdict() == "inactive: The rule is switched off."
    for change, expected in [
        ({"active": True}, "no_email_action: The rule sends no email."),
        ({"sends_email": True}, "store: The order is from Default store, and the rule is for Laden."),
        ({"store_ids": []}, "customer_group: The customer group is retail, and the rule is for trade."),
        ({"customer_groups": ["RETAIL"]}, "sku: No pattern matches a SKU of this order: SOLV-5."),
        ({"skus": "solv-5"}, "rule_changed: The rule was switched off when "),
    ]:
        edit(rule, **change)
        assert verdict().startswith(expected)
        assert verdict().count("The rule was switched off when Order Placed arrived") == 1


def test_an_order_without_a_group_or_a_store_is_named_as_such():
    gone, other = make_store("gone"), make_store("other", name="Other")
    make_rule(store_ids=[gone.id, other.id], customer_groups=["trade"])
    report(placed(store="gone"))
    assert verdict() == "customer_group: The order has no customer group, and the rule is for trade."
    delete_store(gone)
    assert verdict().startswith("store: The order's store was deleted, and the rule is for Other.")


@pytest.mark.parametrize(
    ("skus", "lines", "words"),
    [
        ("SHIRT-M", SHIRT, "Line 2 is a variant or bundle part, SHIRT-M, and match-children is off."),
        ("HAT", [line("H-1", parent_sku="HAT")], "Line 1, H-1, is a variant of HAT, and match-children is off."),
        ("SOLV-*", [line("solv_5")], "Line 1, solv_5, is close to the pattern SOLV-*, but does not match it."),
        ("750", [line("00750")], "Line 1, 00750, is close to the pattern 750, but does not match it."),
        ("*-*", [line("GLUE")], "No pattern matches a SKU of this order: GLUE."),
        ("*", [line(None)], "No line of this order has a SKU."),
    ],
)
def test_a_rule_whose_patterns_miss_says_how(skus, lines, words):
    make_rule(skus=skus)
    report(placed(lines=lines))
    assert verdict() == f"sku: {words}"


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ([line("GLUE"), line("SOLV-5", "2", qty_cancelled=1)], "Line 2, SOLV-5, was cancelled."),
        ([line("SOLV-5", qty=2, qty_refunded=2)], "Line 1, SOLV-5, was refunded, and none of it is left."),
        (
            [line("KIT", qty_cancelled=1), line("SOLV-5", "2", parent_id="1")],
            "Line 2, SOLV-5, belongs to a line that was cancelled or refunded.",
        ),
    ],
)
def test_a_matching_line_that_no_longer_stands_is_named(lines, words):
    make_rule(match_children=True)
    report(placed(lines=lines))
    assert verdict() == f"lines_cancelled: {words}"


def test_a_cancelled_order_does_not_wait_for_its_trigger():
    make_rule(trigger="shipment.created")
    report(placed(), event("order.cancelled", "1001"))
    assert verdict() == "lines_cancelled: The order was cancelled."


def test_a_loaded_order_says_that_loading_sends_nothing():
    make_rule()
    load(order())
    assert verdict() == "loaded: This is a past order, loaded from a file or history. Loading sends nothing."


def test_a_shipment_that_waits_for_the_shops_report_of_a_loaded_order_is_named():
    make_rule(trigger="shipment.created")
    load(order(lines=[line("SOLV-5", "file-1")]))
    report(shipped("1001", "1"))
    assert verdict().startswith("loaded:")
    assert verdict().endswith(", and waits for the shop to report the whole order.")
    report(event("order.updated", order()))
    assert verdict().startswith("email:")


def test_an_order_from_before_the_source_was_connected_is_history_but_may_still_be_shipped():
    rule = make_rule()
    take_events(make_source(kind="shopify"), [PlatformEvent.model_validate(placed() | {"occurred_at": ago(days=9)})])
    assert verdict().startswith("loaded: Order Placed is dated ")
    edit(rule, trigger="shipment.created")
    assert verdict().startswith("awaiting_trigger: No shipment has arrived yet. The rule was edited on ")


@pytest.mark.parametrize(
    ("trigger", "events", "words"),
    [
        ("order.placed", [], "The shop has not reported this order as placed."),
        ("invoice.created", [shipped("1001", "1")], "No invoice has arrived yet."),
        ("shipment.created", [], "No shipment has arrived yet."),
        ("shipment.created", [shipped("1001", "2")], "1 shipment has arrived, without SOLV-5."),
    ],
)
def test_a_rule_that_waits_says_for_what(trigger, events, words):
    make_rule(trigger=trigger)
    report(event("order.updated", order("1001", "SOLV-5", "GLUE")), *events)
    assert verdict() == f"awaiting_trigger: {words}"


def test_an_unpaid_order_is_explained_by_its_status_in_the_shop():
    make_rule()
    report(event("order.updated", order(attributes={"status": "on-hold"})))
    assert verdict().endswith("as placed. Its status is on-hold.")


def test_a_rule_that_was_made_after_the_event_says_so():
    report(placed())
    make_rule()
    assert verdict().startswith("rule_changed: The rule was made on ")


def test_a_rule_that_was_edited_after_its_email_is_not_presented_as_the_one_that_ran():
    rule = make_rule()
    report(placed())
    edit(rule, skus="GLUE", active=False)
    assert verdict().startswith("email:")
    assert verdict().endswith("after this email was queued.")


def test_a_store_that_was_switched_off_at_the_time_is_the_reason():
    make_rule()
    set_settings(enabled="off")
    report(placed())
    set_settings(enabled="on")
    assert verdict().startswith("other: The store was switched off when Order Placed arrived on ")


def test_switching_a_rule_off_and_on_is_blamed_only_for_the_orders_in_between():
    rule = make_rule()
    report(placed("mailed"), placed("other", "GLUE"))
    set_settings(enabled="off")
    report(placed("store"))
    set_settings(enabled="on")
    edit(rule, active=False)
    report(placed("between"))
    assert "The store was switched off when" in verdict("store")
    edit(rule, active=True, name="Renamed", delay_minutes=5)
    assert verdict("between").startswith("rule_changed: The rule was switched off when Order Placed arrived")
    assert verdict("store").startswith("other: The store was switched off when")
    assert not any("edited" in verdict(number) for number in ("mailed", "other", "store", "between"))


@pytest.mark.parametrize(
    ("then", "now", "words"),
    [
        ({"skus": "GLUE"}, {"skus": "SOLV-*"}, "did not meet its conditions. SKUs: GLUE."),
        ({"customer_groups": ["trade"]}, {"customer_groups": []}, "Customer groups: trade."),
        ({"trigger": "shipment.created"}, {"trigger": "order.placed"}, "its trigger was Shipment Created."),
        ({"sends_email": False}, {"sends_email": True}, "The rule sent no email when"),
    ],
)
def test_a_rule_that_was_different_says_what_it_was_like(then, now, words):
    rule = make_rule(**then)
    report(placed())
    edit(rule, **now)
    edit(rule, skus="SOLV-*, TAPE")
    assert verdict().startswith("rule_changed:")
    assert words in verdict()


def test_a_new_pattern_for_another_product_is_not_blamed():
    rule = make_rule()
    set_settings(enabled="off")
    report(placed())
    edit(rule, skus="SOLV-*, TAPE")
    assert verdict().startswith("other: The store was switched off when")


def test_an_edit_from_before_changes_were_recorded_is_not_guessed_at():
    rule = make_rule(active=False)
    report(placed())
    edit(rule, active=True)
    db.session.execute(update(RuleChange).values(before=None))
    assert "It may have been different then." in verdict()


def test_a_magento_line_says_that_it_hides_the_configurable_products_sku():
    make_source(kind="magento")
    make_rule(skus="TEE")
    report(placed(lines=[line("SHIRT-M"), line("SHIRT-M", "2", parent_id="1")]))
    assert "own SKU needs Match children" in verdict()


def test_an_event_that_expired_is_the_reason():
    make_rule(trigger="invoice.created", created_at=ago(days=50), updated_at=ago(days=50))
    report(event("invoice.created", "1001"))
    db.session.execute(update(OrderEvent).values(received_at=ago(days=40)))
    report(placed())
    assert verdict().endswith("expired after waiting 30 days for its order.")


def test_an_erased_buyer_is_the_reason():
    make_rule(trigger="invoice.created")
    report(placed())
    order_batch = OrderBatch(stored().source_id, [PlatformEvent.model_validate(placed()).order])
    order_batch["1001"].erase(order_batch.now)
    order_batch.save()
    report(event("invoice.created", "1001"))
    assert verdict().startswith("other: The buyer's data had been erased when Invoice Created arrived")


def test_an_error_in_matching_is_the_reason(monkeypatch):
    make_rule()
    with monkeypatch.context() as patch:
        patch.setattr(Conditions, "check", lambda *_: 1 / 0)
        report(placed())
    assert verdict().startswith("other: Matching failed when Order Placed arrived")
    assert "ZeroDivisionError" in verdict()


def test_a_line_that_was_added_while_the_store_was_switched_off_is_the_reason():
    make_rule()
    report(placed("1001", "GLUE"))
    set_settings(enabled="off")
    report(event("order.updated", order("1001", "GLUE", "SOLV-5")))
    set_settings(enabled="on")
    assert verdict().startswith("other: The order did not match when Order Placed arrived")


def test_rules_that_match_or_nearly_match_come_first():
    for code, skus in {"unrelated": "GLUE", "nearly": "SHIRT-M", "off": "SHIRT", "emailed": "SHIRT"}.items():
        make_rule(code, skus, active=code != "off")
    report(placed(lines=SHIRT))
    assert [each.rule.code for each in explain(stored())] == ["emailed", "off", "nearly", "unrelated"]


def test_the_queries_of_an_explanation_do_not_grow_with_the_rules():
    counts = []
    for number in range(3):
        make_rule(f"rule-{number}")
        report(placed(str(number)))
        explain(stored(str(number)))
        db.session.commit()
        with counting_queries() as statements:
            explain(stored(str(number)))
        counts.append(len(statements))
    assert len(set(counts)) == 1
