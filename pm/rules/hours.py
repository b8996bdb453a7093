"""The weekdays and hours, in a store's time zone, during which a rule may send."""

from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from itertools import count
from typing import Any
from zoneinfo import ZoneInfo

from flask_babel import gettext as _

from pm.errors import UserError

WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")


@dataclass(frozen=True)
class SendingHours:
    days: frozenset[int]
    opens: time
    closes: time  # on the next day, unless it is later than `opens`

    @classmethod
    def read(cls, hours: dict[str, Any]) -> "SendingHours":
        """Parses `{"days": ["mon"], "from": "09:00", "to": "17:00"}`. What is left out does not restrict."""
        names = [str(day).strip().lower()[:3] for day in hours.get("days", WEEKDAYS)]
        if not names or not set(names) <= set(WEEKDAYS):
            raise UserError(_("Choose at least one day of: %(days)s.", days=", ".join(WEEKDAYS)), "hours")
        return cls(frozenset(map(WEEKDAYS.index, names)), _time(hours.get("from")), _time(hours.get("to")))

    def as_stored(self) -> dict[str, Any]:
        days = [WEEKDAYS[day] for day in sorted(self.days)]
        return {"days": days, "from": f"{self.opens:%H:%M}", "to": f"{self.closes:%H:%M}"}

    def first_open(self, moment: datetime, timezone: str) -> datetime:
        zone = ZoneInfo(timezone)
        # Yesterday's hours may reach past midnight.
        days = (moment.astimezone(zone).date() + timedelta(days=offset) for offset in count(-1))
        while True:
            day = next(days)
            last_day = day + timedelta(days=self.closes <= self.opens)
            opens = max(moment, datetime.combine(day, self.opens, zone).astimezone(UTC))
            if day.weekday() in self.days and opens < datetime.combine(last_day, self.closes, zone).astimezone(UTC):
                return opens


def within_hours(hours: dict[str, Any] | None, moment: datetime, timezone: str) -> datetime:
    """Returns the first time, from this moment on, at which a rule with these hours may send."""
    return SendingHours.read(hours).first_open(moment, timezone) if hours else moment


def _time(text: object) -> time:
    try:
        return time() if text in (None, "", "24:00") else time.fromisoformat(str(text).strip().zfill(5))
    except ValueError:
        raise UserError(_("Enter times such as 09:00 and 17:00."), "hours") from None
