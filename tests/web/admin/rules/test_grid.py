import pytest
from sqlalchemy import select

from pm.accounts.models import AuditEntry
from pm.extensions.database import db
from pm.outbox import reasons
from pm.rules.models import Rule
from tests.support.admin import queries_for, rows_of, words_of
from tests.support.builders import emails, make_block, make_rule, make_store, placed, report
from tests.support.forms import post_form

one_database = pytest.mark.one_database


def statuses():
    return [email.status for email in emails()]


def test_rules_are_searched_filtered_and_sorted(admin):
    store, other = make_store("de"), make_store("fr")
    make_rule("a", name="Äther", skus="SOLV-*, 100%")
    make_rule("b", name="boards", skus="BOARD-1", active=False, store_ids=[store.id], trigger="shipment.created")
    make_rule("c", name="Care", skus="C", sends_email=False, shows_block=True, block_id=make_block().id)
    for query, names in [
        ({"q": "äTH"}, ["Äther"]),
        ({"q": "solv-5"}, ["Äther"]),
        ({"q": "%"}, ["Äther"]),
        ({"q": "nothing"}, []),
        ({"status": "off"}, ["boards"]),
        ({"action": "order.placed"}, ["Äther"]),
        ({"action": "block"}, ["Care"]),
        ({"store": other.id, "sort": "created"}, ["Äther", "Care"]),
        ({"sort": "-created"}, ["Care", "boards", "Äther"]),
    ]:
        assert [row[0] for row in rows_of(admin.get("/rules", query_string=query))] == names, query


@one_database
def test_a_row_sums_up_its_rule(admin):
    values = {"store_ids": [make_store().id], "shows_block": True, "block_id": make_block(name="Register").id}
    make_rule(name="<b>Solvents</b>", skus="A, B, C, D", delay_minutes=2880, **values)
    name, status, skus, actions, stores, *_ = rows_of(admin.get("/rules"))[0]
    assert (name, status, skus, stores) == ("<b>Solvents</b>", "Active", "A B C …", "Store de")
    assert actions.endswith("· Order Placed + 2 days Register")


@one_database
def test_no_grid_needs_more_queries_for_more_rows(admin):
    def grow(code):
        block = make_block(variants=[{"store_id": make_store(code).id, "body": "x"}])
        make_rule(code, shows_block=True, block_id=block.id)
        return [queries_for(admin, path) for path in ("/rules", "/rules?q=s", "/templates", "/blocks")]

    assert grow("a") == grow("b")


@one_database
def test_rules_with_nothing_waiting_are_switched_at_once_and_the_filters_stay(admin):
    rules = [make_rule("a"), make_rule("b"), make_rule("c")]
    page = admin.submit("/rules/off", ids=[rules[0].id, rules[1].id], back="/rules?status=on")
    assert ("2 rules are switched off" in page.words, [row[0] for row in rows_of(page)]) == (True, ["c"])
    admin.submit("/rules/on", ids=rules[0].id)
    assert [rule.active for rule in rules] == [True, False, True]
    assert "Select at least one rule" in admin.submit("/rules/on", back="/rules").words


@pytest.mark.parametrize(
    ("choice", "status", "words"), [("keep", "pending", "will still go"), ("cancel", "cancelled", "are cancelled")]
)
def test_switching_off_counts_the_waiting_emails_and_offers_to_cancel_them(admin, choice, status, words):
    rule = make_rule()
    make_rule("other", skus="OTHER")
    report(placed("1"), placed("2"), placed("3", "OTHER"))
    assert "2 emails are waiting" in admin.submit("/rules/off", ids=rule.id).words
    assert rule.active
    assert f"2 waiting emails {words}" in admin.submit("/rules/off", ids=rule.id, waiting=choice).words
    assert (rule.active, statuses()) == (False, [status, status, "pending"])


@one_database
def test_the_form_offers_the_same_and_cancels_only_for_a_rule_that_is_off(admin):
    path = f"/rules/{make_rule().id}"
    report(placed())
    assert "1 email is waiting" in words_of(admin.get(path).html.css_first('[data-when="stopped"]'))
    post_form(admin, path, cancel_waiting="y")
    assert "1 waiting email will still go" in post_form(admin, path, active=None).words
    post_form(admin, path, cancel_waiting="y")
    assert [email.error for email in emails()] == [reasons.RULE_SWITCHED_OFF]
    entry = db.session.scalars(select(AuditEntry).filter_by(action="cancelled")).one()
    assert (entry.actor, entry.details) == (admin.user.email, {"count": 1})


def test_deleting_counts_the_waiting_emails_and_then_cancels_them(admin):
    rule = make_rule()
    report(placed())
    assert "1 email is waiting, and will be cancelled" in admin.submit("/rules/delete", ids=rule.id).words
    assert statuses() == ["pending"]
    admin.submit("/rules/delete", ids=rule.id, confirmed="yes")
    assert (db.session.scalars(select(Rule)).all(), statuses()) == ([], ["cancelled"])


@one_database
def test_an_editor_is_neither_offered_nor_allowed_to_delete(sign_in):
    editor, rule = sign_in("editor"), make_rule()
    assert "/rules/delete" not in editor.get("/rules").text + editor.get(f"/rules/{rule.id}").text
    assert editor.submit("/rules/delete", ids=rule.id, confirmed="yes").status_code == 403
