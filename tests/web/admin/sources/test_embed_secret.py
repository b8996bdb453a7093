import pytest
from sqlalchemy import select

from pm.accounts.models import AuditEntry
from pm.extensions.database import db
from tests.support.builders import make_source, order
from tests.support.embed import EMBED_SECRET, make_embedding_shop, token_for

pytestmark = pytest.mark.one_database


def works(client, secret):
    return client.post("/api/v1/embed", data=token_for(order(), secret=secret)).status_code == 200


def secret_on(page):
    return page.html.css_first("#embed-secret").attrs["value"]


def test_a_new_embed_secret_works_and_is_shown_only_once(admin, client):
    path = f"/sources/{make_source(kind='woocommerce').id}"
    made = admin.post(f"{path}/embed-secret")
    secret = secret_on(made)
    assert works(client, secret)
    assert 'src="http://localhost/api/v1/embed.js"' in made.html.css_first("#embed-code").text()
    assert secret not in admin.get(path).text
    audited = str(db.session.scalars(select(AuditEntry.details)).all())
    assert ("encrypted_embed_secret" in audited, secret in audited) == (True, False)


def test_replacing_the_embed_secret_asks_first_and_ends_the_old_one(admin, client):
    path = f"/sources/{make_embedding_shop().id}/embed-secret"
    assert "Replace the embed secret?" in admin.post(path).words
    assert works(client, EMBED_SECRET)
    secret = secret_on(admin.submit(path, confirmed="yes"))
    assert (works(client, EMBED_SECRET), works(client, secret)) == (False, True)


def test_a_shopify_source_says_that_it_can_show_no_blocks(admin):
    page = admin.get(f"/sources/{make_source(kind='shopify').id}")
    assert ("takes no HTML" in page.words, "embed-secret" in page.text) == (True, False)
