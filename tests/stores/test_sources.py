"""A source's polling and options in the set-up file."""

import pytest

from pm.stores.lookup import sources_by_code
from tests.support.commands import pm

pytestmark = pytest.mark.one_database

SOURCE = '[[sources]]\ncode = "shop"\nkind = "woocommerce"\n'
ADDRESS = 'api_url = "https://shop.example"\n'
KEY = 'credentials = { consumer_key = "ck_1", consumer_secret = "cs_hidden" }\n'


@pytest.fixture
def import_(app, tmp_path):
    def run(text, status=0):
        (tmp_path / "in.toml").write_text(text)
        return pm("import", tmp_path / "in.toml", status=status)

    return run


def test_options_and_the_address_are_exported_and_credentials_stay_behind(import_, tmp_path):
    import_(SOURCE + ADDRESS + KEY + 'options = { shipped_statuses = ["wc-shipped"] }')
    pm("export", tmp_path / "out")
    exported = (tmp_path / "out" / "setup.toml").read_text()
    assert ("https://shop.example" in exported, "cs_hidden" in exported, "secret" in exported) == (True, False, False)
    import_(exported)
    source = sources_by_code()["shop"]
    assert (source.options, source.credentials()["consumer_secret"]) == ({"shipped_statuses": ["shipped"]}, "cs_hidden")


def test_a_file_that_changes_the_host_clears_the_credentials(import_):
    import_(SOURCE + ADDRESS + KEY)
    import_(SOURCE + 'api_url = "https://other.example"')
    assert sources_by_code()["shop"].credentials() == {}


@pytest.mark.parametrize(
    ("lines", "error"),
    [
        ('options = { shiped = ["a"] }', "options: A source of this kind has no option shiped"),
        ("options = { shipped_statuses = true }", "options: List statuses"),
        (KEY, "credentials: Enter the shop's address"),
        (ADDRESS + 'credentials = { key = "a" }', "credentials: Give one whole set"),
    ],
)
def test_a_mistake_names_the_entry_and_the_key(import_, lines, error):
    assert f'sources "shop", {error}' in " ".join(import_(SOURCE + lines, status=1).output.split())
