from datetime import datetime

from sqlalchemy import select

from pm import clock
from pm.extensions.database import db, upsert
from pm.upkeep.models import JobRun


def note_run(name: str) -> None:
    now = {"at": clock.now()}
    db.session.execute(upsert(JobRun).values(name=name, **now).on_conflict_do_update(index_elements=["name"], set_=now))
    db.session.commit()


def last_runs() -> dict[str, datetime]:
    return dict(db.session.execute(select(JobRun.name, JobRun.at)).all())
