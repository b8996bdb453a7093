import pytest

from tests.support.commands import pm

pytestmark = pytest.mark.one_database
LONG = "x" * 10_001


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("#" * 2**20 + "#", "1 MB"),
        (f'[[stores]]\ncode = "de"\nfooter = "{LONG}"', "10000"),
        (f'[[stores]]\ncode = "de"\nurl = "https://example.com/{LONG}"', "2000"),
        (f'[[sources]]\ncode = "shop"\nkind = "api"\nsecret = "{LONG}"', "1024"),
        (f'[settings]\nsender_name = "{LONG}"', "255"),
    ],
    ids=["file", "footer", "url", "secret", "setting"],
)
def test_a_set_up_file_past_a_limit_is_refused_with_it(app, tmp_path, monkeypatch, text, limit):
    monkeypatch.setattr("pm.setup.format.MAX_MEGABYTES", 1)
    (tmp_path / "setup.toml").write_text(text)
    assert limit in pm("import", tmp_path / "setup.toml", status=1).stderr
