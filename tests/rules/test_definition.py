from pm.documents.pdfs import store_pdf
from pm.extensions.database import db
from pm.rules.definition import RuleDefinition, save_rule
from pm.rules.models import Rule
from pm.stores.schema import Codes
from tests.support.builders import PDF


def test_attachments_follow_the_definitions_order_and_those_that_stay_keep_their_rows(app):
    rule, pdfs = Rule(), {name: store_pdf(name, PDF + name.encode()) for name in "abc"}

    def save(names):
        email = {"trigger": "order.placed", "template": "", "attachments": list(names)}
        save_rule(rule, RuleDefinition.parse({"code": "sheet", "skus": "A", "email": email}), Codes(), pdfs)
        db.session.commit()
        db.session.expire_all()
        return {each.file_name: each.id for each in rule.attachments}

    first = save("abc")
    assert save("ac") == {"a": first["a"], "c": first["c"]}
    assert list(save("cba")) == ["c", "b", "a"]
