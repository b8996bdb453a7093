import logging
import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from pm.app import create_app
from pm.cli import main
from pm.extensions.database import connection, db
from pm.extensions.schema import migrate


@pytest.fixture
def pm(tmp_path):
    def run(*arguments, **variables):
        unset = dict.fromkeys(("SECRET_KEY", "DATABASE_URL", "REDIS_URL", "SMTP_URL"))
        variables = unset | {"PM_DATA_DIR": str(tmp_path)} | variables
        return CliRunner().invoke(main, arguments, env=variables, catch_exceptions=False)

    return run


@pytest.fixture
def open_umask():
    before = os.umask(0)
    yield
    os.umask(before)


def modes(folder):
    return {path.name: stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()}


def test_our_files_are_private_in_a_folder_that_is_not_and_old_ones_become_so(tmp_path, open_umask):
    tmp_path.chmod(0o755)
    (tmp_path / "notes.txt").touch(0o644)
    variables = {"PM_DATA_DIR": str(tmp_path), "PM_MATCH_LOG": str(tmp_path / "match.log")}
    ours = dict.fromkeys(["pm.sqlite3", "pm.sqlite3-wal", "pm.sqlite3-shm", "secret_key", "match.log"], 0o600)
    with create_app(variables, routes=False).app_context():
        connection().exec_driver_sql("CREATE TABLE orders (id)")
        assert modes(tmp_path) == ours | {"notes.txt": 0o644}
        (tmp_path / "match.log").unlink()
        logging.getLogger("pm.matching").error("after a rotation")
        assert modes(tmp_path)["match.log"] == 0o600

        for name in ours:
            (tmp_path / name).chmod(0o644)
        create_app(variables, routes=False)
        assert modes(tmp_path) == ours | {"notes.txt": 0o644}
    create_app({"PM_DATA_DIR": str(tmp_path)}, routes=False)
    assert stat.S_IMODE(tmp_path.stat().st_mode) == 0o755


def test_a_new_installation_is_announced_once_with_its_place(pm, tmp_path):
    assert str(tmp_path) in pm("log").stderr
    assert f"Made a new installation in {tmp_path}" in pm("migrate").stderr
    assert "new installation" not in pm("migrate").stderr


@pytest.mark.parametrize("lose", [Path.unlink, lambda path: path.write_text("\n")], ids=["deleted", "emptied"])
def test_a_lost_key_stops_the_start_and_the_way_out_works(pm, tmp_path, lose):
    pm("migrate")
    lose(key := tmp_path / "secret_key")
    refusal = pm("migrate")
    assert refusal.exit_code == 1
    assert f"Put {key} back, or set SECRET_KEY" in refusal.stderr
    assert not key.exists() or not key.read_text().strip()
    assert pm("migrate", SECRET_KEY="a key from the vault").exit_code == 0

    subprocess.run(refusal.stderr.split("“")[1].split("”")[0], shell=True, check=True)
    assert pm("migrate").exit_code == 0
    assert modes(tmp_path)["secret_key"] == 0o600


def test_a_new_installation_refuses_a_short_key_and_then_takes_a_longer_one_or_none(pm, tmp_path):
    refusal = pm("migrate", SECRET_KEY="fifteen letters")
    assert (refusal.exit_code, "at least 16 characters" in refusal.stderr) == (1, True)
    assert pm("migrate").exit_code == 0
    assert pm("migrate", PM_DATA_DIR=str(tmp_path / "other"), SECRET_KEY="sixteen letters!").exit_code == 0


def test_an_installation_that_has_a_short_key_keeps_working(pm, tmp_path):
    with create_app({"PM_DATA_DIR": str(tmp_path), "SECRET_KEY": "x"}, routes=False).app_context():
        migrate()
        db.session.close()
    assert pm("migrate", SECRET_KEY="x").exit_code == 0


@pytest.mark.slow
def test_no_module_is_imported_from_the_working_folder(tmp_path):
    (tmp_path / "secrets.py").write_text("raise SystemExit('it was run')")
    done = subprocess.run([sys.executable, "-m", "pm", "--version"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
