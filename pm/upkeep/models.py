from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from pm.extensions.database import Model


class JobRun(Model):
    """When each kind of job last ran."""

    __tablename__ = "job_runs"

    name: Mapped[str] = mapped_column(primary_key=True)
    at: Mapped[datetime]
