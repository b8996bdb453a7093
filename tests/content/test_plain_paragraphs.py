import pytest

from pm.content.models import Template
from pm.content.warnings import content_warnings


@pytest.mark.one_database
@pytest.mark.parametrize(
    ("body", "warned"),
    [
        ("Hello,\n\nThank you.", True),
        ("Hello <b>{{ customer.name }}</b>,\r\nThank you.", True),
        ("<p>Hello,\nthank you.</p>\n\n<p>Bye</p>", False),
        ("{% if true %}\nHello\n{% endif %}\n", False),
    ],
)
def test_lines_that_would_run_together_get_a_warning(app, body, warned):
    warnings = content_warnings(Template(subject="Hello", body=body, variants=[]))
    assert ["run together" in warning for warning in warnings] == [True] * warned
