import html

import pytest
from sqlalchemy import select, text

from pm.content.models import Template, TemplateVersion
from pm.extensions.database import connection, db
from pm.extensions.schema import migrate
from pm.rendering.footer import footer_of
from pm.stores.models import Store
from tests.release.test_stored import RELEASES, restored  # noqa: F401

pytestmark = [pytest.mark.parametrize("release", RELEASES[:1]), pytest.mark.usefixtures("restored")]


def test_each_stored_template_begins_its_history_as_it_is():
    migrate()
    kept = {each.template_id: (each.number, each.texts) for each in db.session.scalars(select(TemplateVersion))}
    assert kept
    assert kept == {each.id: (each.version, each.texts) for each in db.session.scalars(select(Template))}


@pytest.mark.one_database
def test_a_plain_footer_reads_as_it_did():
    lines = [
        "*Prices include VAT*, __init__ and _so_ on, 2*3*4",
        "C:\\_files\\ and \\* and a last \\",
        "[Terms](https://shop.example/a_b_/c) <https://shop.example> <info_desk@shop.example>",
        '<a href="https://shop.example">Shop</a> &amp; `more`',
    ]
    connection().execute(text("UPDATE stores SET footer = :footer"), {"footer": "\r\n".join(lines)})
    db.session.commit()
    migrate()
    store = db.session.get_one(Store, 1)
    assert str(footer_of(store, "en")).split("<br>\n") == [html.escape(line) for line in lines]
    assert "info_desk@" in store.footer
