import pytest
from sqlalchemy import select

from pm.content.models import Template
from pm.extensions.database import Model, connection, db
from pm.setup.actions import delete_content, delete_rules, delete_store, switch_rules_off
from tests.support.builders import make_rule, make_store, placed, report

ACTIONS = {
    "switch off": lambda rule, store, **how: switch_rules_off([rule.id], **how).still_waiting,
    "switch off and cancel": lambda rule, store, **how: switch_rules_off([rule.id], True, **how).cancelled,
    "delete a rule": lambda rule, store, **how: delete_rules([rule.id], **how).cancelled,
    "delete a template": lambda rule, store, **how: len(
        delete_content(db.session.get(Template, rule.template_id), **how)
    ),
    "delete a store": lambda rule, store, **how: delete_store(store, **how),
}


def all_rows():
    db.session.commit()
    return {name: connection().execute(select(table)).all() for name, table in Model.metadata.tables.items()}


@pytest.mark.parametrize("action", ACTIONS.values(), ids=ACTIONS)
def test_a_dry_run_changes_nothing_and_says_what_the_action_then_does(app, action):
    rule, store = make_rule(), make_store("de")
    report(placed("1001", "SOLV-5", store="de"))
    before = all_rows()
    assert action(rule, store, dry_run=True) == 1
    assert all_rows() == before
    assert action(rule, store) == 1
    assert all_rows() != before
