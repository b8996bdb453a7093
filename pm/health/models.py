from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from pm.extensions.database import Model


class JobRun(Model):
    """When each kind of job last ran."""

    __tablename__ = "job_runs"

    name: Mapped[str] = mapped_column(primary_key=True)
    at: Mapped[datetime]


class DailyReport(Model):
    """A worker's claim on one day's report."""

    __tablename__ = "daily_reports"

    day: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)  # the date's ordinal
    covers_until: Mapped[datetime | None]  # moves on once it has gone, or there was nothing to say
    retry_at: Mapped[datetime | None]  # set only if it certainly did not go
