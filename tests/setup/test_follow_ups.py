import pytest

from pm.errors import UserError
from pm.extensions.database import db
from pm.rules.ruleset import rule_named, rules_by_id
from pm.setup.actions import delete_rules, import_file
from pm.setup.exporting import export_setup
from tests.support.builders import make_follow_up, make_rule, make_template

pytestmark = pytest.mark.usefixtures("app")
FIRST = 'skus = "A"\nemail = { trigger = "order.placed", template = "t" }'


def follows(code, more=""):
    return f'email = {{ trigger = "email.sent", after = "{code}", template = "t"{more} }}'


def load(folder, **rules):
    make_template(code="t")
    (folder / "in.toml").write_text("".join(f'[[rules]]\ncode = "{code}"\n{rest}\n' for code, rest in rules.items()))
    import_file(folder / "in.toml")


def test_a_follow_up_may_come_before_its_rule_and_is_optional_unless_it_says_otherwise(tmp_path):
    load(tmp_path, c=follows("b", ", optional = false, unless_reordered = true"), b=follows("a"), a=FIRST)
    import_file(export_setup(tmp_path / "out"))
    assert [(rule.after, rule.optional, rule.unless_reordered) for rule in map(rule_named, "abc")] == [
        (None, False, False),
        ("a", True, False),
        ("b", False, True),
    ]


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        ({"a": follows("a")}, 'rules "a", email.after: A rule cannot follow itself'),
        ({"x": follows("a"), "a": follows("b"), "b": follows("a")}, "itself: a → b → a"),
        ({"a": follows("nobody")}, "There is no rule nobody"),
        ({"a": follows(" ")}, "Name the rule"),
        ({"a": FIRST, "b": FIRST.replace(" }", ', after = "a" }')}, "Only a rule with the trigger"),
        ({"a": FIRST, "b": follows("a") + '\nsuccess_block = ""'}, 'rules "b", skus'),
    ],
)
def test_a_chain_that_cannot_work_is_refused_and_nothing_is_saved(tmp_path, rules, words):
    with pytest.raises(UserError, match=words):
        load(tmp_path, **rules)
    assert not rules_by_id()


def test_a_rule_is_deleted_only_together_with_its_follow_ups():
    ids = [make_rule().id, make_follow_up(active=False).id]
    with pytest.raises(UserError, match="follow-ups first: tips"):
        delete_rules(ids[:1])
    db.session.rollback()
    delete_rules(ids)
    assert not rules_by_id()
