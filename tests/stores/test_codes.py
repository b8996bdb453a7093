import pytest

from pm.stores.lookup import find_store
from pm.text import code_from
from tests.support.admin import errors_of
from tests.support.builders import make_source, make_store
from tests.support.commands import pm

pytestmark = pytest.mark.one_database


def test_the_admin_refuses_a_code_that_differs_by_case_alone(admin):
    make_source()
    assert "more than case" in errors_of(admin.submit("/stores/new", code="DEFAULT"))["code"]
    assert "more than case" in errors_of(admin.submit("/sources/new", code="Shop"))["code"]


def test_a_setup_file_adds_no_such_code_and_still_updates_those_that_exist(app, tmp_path):
    make_store("DE"), make_store("de")
    (file := tmp_path / "setup.toml").write_text(
        'stores = [{code = "DE", name = "Upper"}, {code = "de", name = "Lower"}]'
    )
    pm("import", file)
    assert (find_store("DE").name, find_store("de").name) == ("Upper", "Lower")
    for stores in ('{code = "De"}', '{code = "fr"}, {code = "FR"}'):
        file.write_text(f"stores = [{stores}]")
        assert "more than case" in pm("import", file, status=1).stderr


def test_a_code_made_from_a_name_avoids_one_in_another_case():
    assert code_from("Safety", {"SAFETY"}, "rule") == "safety-2"
