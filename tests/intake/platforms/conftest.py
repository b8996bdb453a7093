import pytest

from tests.support.builders import make_rule, make_template

BODY = (
    "{% for item in items %}{{ item.sku }} {% endfor %}{% for each in shipment.tracking %}{{ each.number }}{% endfor %}"
)


@pytest.fixture
def rules(app):
    """One for each trigger, on SOLV-*."""
    triggers = {"placed": "order.placed", "invoiced": "invoice.created", "shipped": "shipment.created"}
    for code, trigger in triggers.items():
        make_rule(code, trigger=trigger, template=make_template(BODY, subject=code))
