"""A backup is taken while mail is being sent. Once the round is over, it is restored over the live database."""

import signal
import time

from sqlalchemy import select

from pm.extensions.database import db
from pm.outbox.models import Email
from tests.support.backups import back_up, restore
from tests.support.servers import wait_until


def restore_backup(cluster, _worker):
    """The fault's first half. The mail server is kept waiting, so the original sends on after the backup."""
    back_up(cluster.deployment.variables, cluster.deployment.folder / "backup")


def go_back(cluster):
    """Its second half, as an operator would do it. Gives the buyers whose emails the backup knew to be finished."""
    deployment = cluster.deployment
    for name in cluster.names:
        cluster.signal(name, signal.SIGKILL).wait()
    db.session.close()
    db.engine.dispose()
    restore(deployment.folder / "backup", deployment.variables)
    finished = set(db.session.scalars(select(Email.recipient).where(Email.finished_at.is_not(None))))
    db.session.close()

    cluster.restart_ended()
    wait_until(cluster.has_started, "the processes to start")
    time.sleep(1.5)  # workers that had not paused would now send the backup's emails again
    deployment.run("resume", "--restored")
    return finished
