"""What the upgrade adds to the data folder."""

import os

import pytest

from pm.extensions.schema import migrate
from pm.outbox.restores.send_counter import FileCounter
from tests.release.test_stored import RELEASES, restored  # noqa: F401

pytestmark = [pytest.mark.parametrize("release", RELEASES[:1]), pytest.mark.usefixtures("restored")]


@pytest.mark.one_database
def test_the_send_counter_belongs_to_the_databases_owner_though_root_migrates_or_resumes(tmp_path):
    # Only root can give a file away. Another user can give it to one of their groups.
    owner = (4321, 4321) if os.geteuid() == 0 else (os.geteuid(), max(os.getgroups(), default=os.getegid()))
    os.chown(tmp_path / "pm.sqlite3", *owner)
    migrate()
    (counter,) = tmp_path.glob("send-counter-*")
    assert (counter.stat().st_uid, counter.stat().st_gid) == owner
    counter.unlink()
    FileCounter(counter).create()
    assert (counter.stat().st_uid, counter.stat().st_gid) == owner
