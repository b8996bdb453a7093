import pytest

from pm.stores.lookup import find_store
from tests.support.admin import errors_of, rows_of

LADEN = {"code": "de", "name": "Laden", "locale": "de-de", "currency": "eur", "timezone": "europe/berlin"}


def test_a_store_is_created_edited_and_deleted(admin):
    row = rows_of(admin.submit("/stores/new", **LADEN))[1]
    assert row[:5] == ["Laden", "de", "German (Germany) (de_DE)", "EUR", "Europe/Berlin"]
    path = f"/stores/{find_store('de').id}"
    admin.submit(path, **LADEN | {"code": "other", "colour": "#ABC"})
    assert (find_store("de").colour, find_store("de").url) == ("#abc", None)

    assert "waiting emails are cancelled" in admin.submit(f"{path}/delete").words
    assert find_store("de")
    admin.submit(f"{path}/delete", confirmed="yes")
    assert find_store("de") is None


@pytest.mark.one_database
def test_each_mistake_in_a_store_is_shown_beside_its_field(admin):
    bad = {"code": "default", "name": " ", "locale": "xx", "currency": "E", "timezone": "Mars"}
    bad |= {"url": "javascript:1", "logo_url": "logo.png", "colour": "red;"}
    assert errors_of(admin.submit("/stores/new", **bad)).keys() == bad.keys()


def test_the_default_store_cannot_be_deleted(admin):
    response = admin.submit(f"/stores/{find_store('default').id}/delete", confirmed="yes")
    assert response.html.css_first(".alert-danger")
    assert find_store("default")
