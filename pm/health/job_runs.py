from datetime import datetime

from sqlalchemy import select

from pm import clock
from pm.extensions.database import db, replacing
from pm.health.models import JobRun

CLOCK = "clock"  # no job: the latest time that the database's clock was seen to show


def note_run(name: str) -> None:
    db.session.execute(replacing(JobRun, "name"), {"name": name, "at": clock.now()})
    db.session.commit()


def last_runs() -> dict[str, datetime]:
    return dict(db.session.execute(select(JobRun.name, JobRun.at).where(JobRun.name != CLOCK)).all())
