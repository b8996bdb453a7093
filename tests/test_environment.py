import logging
import stat

import pytest

from pm.app import create_app
from pm.environment import read_environment
from pm.errors import UserError


def test_with_no_set_up_it_uses_sqlite_and_makes_a_private_key_once(tmp_path):
    first, second = (read_environment({"PM_DATA_DIR": str(tmp_path / "data")}) for _ in range(2))
    assert (first.database_url, first.secret_key) == (f"sqlite:///{tmp_path}/data/pm.sqlite3", second.secret_key)
    assert stat.S_IMODE((tmp_path / "data" / "secret_key").stat().st_mode) == 0o600


@pytest.mark.parametrize("scheme", ["postgres", "postgresql"])
def test_both_spellings_of_postgresql_work(scheme):
    given = {"DATABASE_URL": f"{scheme}://pm:hunter2@db.example/pm", "SECRET_KEY": "key"}
    assert read_environment(given).database_url == "postgresql+psycopg://pm:hunter2@db.example/pm"
    assert "hunter2" not in repr(read_environment(given))


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("DATABASE_URL", "postgres://db.example/pm", "Set SECRET_KEY"),
        ("DATABASE_URL", "mysql://pm:hunter2@db.example/pm", "postgresql://"),
        ("SMTP_URL", "smtp://shop:hunter2/x@mail.example", "Percent-encode"),
        ("REDIS_URL", "localhost:6379", "redis://"),
        ("PM_LEASE_SECONDS", "0", "from 1"),
        ("PM_TEST_MODE_RECIPIENT", "tester", "an email address"),
    ],
)
def test_a_wrong_variable_is_named_without_repeating_its_value(tmp_path, name, value, words):
    with pytest.raises(UserError, match=words) as error:
        read_environment({"PM_DATA_DIR": str(tmp_path), name: value})
    assert "hunter2" not in str(error.value)


def test_matching_errors_can_have_a_file_of_their_own(tmp_path):
    create_app({"PM_DATA_DIR": str(tmp_path), "PM_MATCH_LOG": str(tmp_path / "matching.log")})
    logging.getLogger("pm.matching").error("it broke")
    create_app({"PM_DATA_DIR": str(tmp_path)})
    assert "pm.matching: it broke" in (tmp_path / "matching.log").read_text()
