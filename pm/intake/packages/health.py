"""What is wrong with a source's package, going by its last heartbeat."""

from flask_babel import format_timedelta, ngettext
from flask_babel import gettext as _

from pm import clock
from pm.intake.packages.models import SILENT_AFTER, Heartbeat
from pm.stores.models import Source


def package_trouble(source: Source, heartbeat: Heartbeat) -> str | None:
    """In whole sentences, with the remedy."""
    if heartbeat.secret_fingerprint != source.package_fingerprint:
        return _("The shop still has the old connection code, so its orders wait there. Paste the new one.")
    if (silence := clock.now() - heartbeat.received_at) > SILENT_AFTER:
        return _(
            "The shop's package has been silent for %(time)s. Check that the shop's cron runs, and read the last "
            "error in the package's settings. If you have removed the package, disconnect it here.",
            time=format_timedelta(silence),
        )
    is_blocked = heartbeat.error and heartbeat.oldest_age > SILENT_AFTER.total_seconds()
    if stuck := heartbeat.backlog if is_blocked else heartbeat.failing:
        return ngettext(
            "The shop's package cannot send %(num)d change, so its emails wait. The package's log has the cause.",
            "The shop's package cannot send %(num)d changes, so their emails wait. The package's log has the cause.",
            stuck,
        )
    return None
