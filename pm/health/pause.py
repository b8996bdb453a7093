from collections.abc import Iterator

from flask_babel import format_datetime
from flask_babel import gettext as _

from pm.health.finding import Finding, Level, Topic
from pm.outbox.pause import current_pause


def paused_after_restore() -> Iterator[Finding]:
    if pause := current_pause():
        words = _("Sending is paused, since the database was restored or copied.")
        advice = _(
            "%(sign)s. Since %(time)s, orders are still stored, but emails wait until an admin resumes "
            "sending or runs “pm resume”.",
            sign=pause.sign.translated(),
            time=format_datetime(pause.since, "long"),
        )
        yield Finding(Topic.RESTORE, Level.PROBLEM, words, advice)
