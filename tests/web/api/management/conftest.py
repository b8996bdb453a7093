import pytest

from tests.support.api import Program


@pytest.fixture
def api(app):
    return Program(app, name="erp")
