import pytest

from pm.content.models import Block
from pm.content.sanitising import removed_markup
from pm.content.warnings import content_warnings


@pytest.mark.parametrize(
    ("source", "removed"),
    [
        ('<iframe src="https://example.com"></iframe>', ["<iframe>"]),
        ('<p id="a" onclick="b()" style="color:red;position:fixed">c</p>', ["id=", "onclick=", "position:"]),
        ('{% if 1 < 2 %}<a href="{{ store.url }}" style="color: {{ a }}">b</a>{% endif %}<![x]>', []),
    ],
)
def test_what_is_removed_from_a_block_is_named(source, removed):
    assert removed_markup(source) == removed


@pytest.mark.one_database
def test_a_block_warns_of_removed_markup_and_of_variables_that_only_emails_have(app):
    variable, markup = content_warnings(Block(body="{{ invoice.number }}<iframe></iframe>", variants=[]))
    assert "invoice" in variable
    assert "<iframe>" in markup
