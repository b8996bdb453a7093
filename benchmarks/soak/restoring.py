"""A backup is taken while mail is being sent. Once the round is over, it is restored over the live database."""

import time

from benchmarks.soak.log import emails_where
from pm.extensions.database import db
from pm.outbox.models import Email, Status
from tests.support.backups import back_up, restore


def restore_backup(soak, _worker):
    """The fault's first half. The mail server is kept waiting, so the original sends on after the backup."""
    back_up(soak.deployment.variables, soak.deployment.folder / "backup")


def go_back(soak, round):
    """Its second half, as an operator would do it. Afterwards the shop, the relay and the buyers repeat themselves."""
    soak.cluster.kill_all()
    db.session.close()
    db.engine.dispose()
    restore(soak.deployment.folder / "backup", soak.deployment.variables)
    sent = emails_where(Email.id >= round.first_email, Email.status == Status.SENT)
    round.sent_in_backup = {email.id for email, _ in sent}
    db.session.close()

    if soak.random.random() < 0.5:  # or else they start after the pause has ended
        soak.cluster.start_all()
        time.sleep(1.5)  # workers that had not paused would now send the backup's emails again
    soak.cluster.run("resume", "--restored")
    soak.client.post_again()
