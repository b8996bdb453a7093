import json

import pytest
from sqlalchemy import JSON, literal, select

from pm.extensions.database import connection


@pytest.mark.parametrize(
    "value", [{"ä": [0.1, 1.0, 10**30, None, "😀"]}, "\ud800", json.loads("[" * 300 + "]" * 300)], ids=range(3)
)
def test_stored_json_reads_as_the_standard_library_wrote_it(app, value):
    assert repr(connection().scalar(select(literal(value, JSON)))) == repr(value)
