import pytest

from pm.extensions.database import db
from pm.stores.lookup import find_store
from pm.stores.models import Store
from pm.stores.settings import DEFINITIONS, settings, write_setting, written_settings
from tests.support.admin import errors_of


def fields_on(response):
    return {field.attrs["name"] for field in response.html.css("main .field [name]")}


@pytest.mark.one_database
def test_every_setting_has_a_field_at_each_of_its_scopes(admin):
    assert fields_on(admin.get("/settings")) == set(DEFINITIONS)
    by_store = {key for key, definition in DEFINITIONS.items() if definition.by_store}
    assert fields_on(admin.get("/settings?store=default")) == by_store
    assert admin.get("/settings?store=nowhere").status_code == 404


def test_a_store_shows_what_it_inherits_and_can_set_and_drop_its_own(admin):
    db.session.add(Store(code="de", name="Laden"))
    admin.submit("/settings", max_attempts="5", enabled="off")
    page = admin.get("/settings?store=de").html
    assert page.css_first("#max_attempts").attrs["placeholder"] == "Inherited: 5"
    assert page.css_first("#enabled option").text() == "Inherited: Off"

    admin.submit("/settings?store=de", max_attempts="7", batch_size="1")
    assert (settings(find_store("de").id).max_attempts, settings().max_attempts, settings().batch_size) == (7, 5, 100)
    admin.submit("/settings?store=de", max_attempts="")
    assert settings(find_store("de").id).max_attempts == 5


@pytest.mark.one_database
def test_values_out_of_range_are_all_refused_and_nothing_is_saved(admin):
    bad = {"max_attempts": "1", "batch_size": "100001", "retry_delay": "soon", "reply_to": "ann", "enabled": "maybe"}
    response = admin.submit("/settings", sender_name="Shop", **bad)
    assert errors_of(response).keys() == bad.keys()
    assert errors_of(response)["max_attempts"] == "Enter a whole number from 2 to 20."
    assert response.html.css_first("#sender_name").attrs["value"] == "Shop"
    assert written_settings() == {}


@pytest.mark.one_database
def test_the_form_shows_the_value_in_force_where_the_table_holds_another(admin):
    write_setting("max_attempts", "0")
    write_setting("test_mode", "yes")
    page = admin.get("/settings").html
    assert page.css_first("#max_attempts").attrs["value"] == "2"
    assert page.css_first("#test_mode [selected]").text() == "On"
