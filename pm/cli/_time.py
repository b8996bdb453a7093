"""Reads an option's time."""

from datetime import datetime

import click
from pydantic import TypeAdapter

from pm.orders.schema import Moment


def moment(text: str) -> datetime:
    try:
        given = datetime.fromisoformat(text.strip())
        return TypeAdapter[datetime](Moment).validate_python(given if given.tzinfo else given.astimezone())
    except (ValueError, OverflowError):
        raise click.BadParameter("Write it as 2026-03-01T14:30:00Z, or as 2026-03-01 14:30 in local time.") from None
