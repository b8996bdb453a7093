import pytest
from sqlalchemy import select

from pm.content.models import Template, TemplateVersion
from pm.extensions.database import db
from pm.extensions.schema import migrate
from tests.release.test_stored import RELEASES, restored  # noqa: F401

pytestmark = [pytest.mark.parametrize("release", RELEASES[:1]), pytest.mark.usefixtures("restored")]


def test_each_stored_template_begins_its_history_as_it_is():
    migrate()
    kept = {each.template_id: (each.number, each.texts) for each in db.session.scalars(select(TemplateVersion))}
    assert kept
    assert kept == {each.id: (each.version, each.texts) for each in db.session.scalars(select(Template))}
