"""The owner's daily report. Its rows are days."""

from pm.health.daily_report import due_day, send_daily_report


def due() -> list[int]:
    return [day] if (day := due_day()) else []


def step(row_id: int) -> None:
    send_daily_report(row_id)
