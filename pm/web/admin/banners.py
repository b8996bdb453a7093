"""The banners on top of every page. Each names a problem, and links to its fix for users who may open that."""

from typing import Any, NamedTuple

from flask import Blueprint
from flask_babel import lazy_gettext as _l

from pm.extensions.database import db
from pm.health.checks import findings
from pm.health.finding import Finding, Level, Topic
from pm.web.access import allowed_url

blueprint = Blueprint("banners", __name__)

_TONES = {Level.PROBLEM: "danger", Level.WARNING: "warning", Level.NOTE: "info"}
_SETTINGS = ("settings.index", _l("Open the settings"))
_PLACES = {
    Topic.MAIL_SERVER: ("mail_server.index", _l("Set up the mail server")),
    Topic.OUTAGE: ("mail_server.index", _l("Test the connection")),
    Topic.RESTORE: ("resume.index", _l("Resume sending")),
    Topic.WORKER: ("jobs.index", _l("See the background jobs")),
    Topic.SENDER: _SETTINGS,
    Topic.PUBLIC_ADDRESS: ("settings.index", _l("Enter the public address")),
    Topic.SWITCHED_OFF: _SETTINGS,
    Topic.TEST_MODE: _SETTINGS,
    Topic.PACE: _SETTINGS,
    Topic.MAILING: ("mailings.show", _l("Open the mailing")),
    Topic.MAILBOX: ("mailboxes.edit", _l("Open the mailbox")),
    Topic.WEBHOOK: ("webhooks.show", _l("Open the webhook")),
    Topic.MATCHING: ("orders.show", _l("Open the newest order")),
    Topic.SOURCE: ("sources.show", _l("Open the source")),
}
# For a banner with a figure: the list of the rows that it counts.
_LISTS: dict[Topic, tuple[str, dict[str, Any]]] = {
    Topic.PACE: ("log.index", {"status": "backlog"}),
    Topic.MATCHING: ("orders.index", {"trouble": "matching"}),
}


class Banner(NamedTuple):
    finding: Finding
    tone: str
    url: str | None
    label: str
    list_url: str | None


@blueprint.app_template_global()
def banners() -> list[Banner]:
    with db.session.no_autoflush:  # the page may be showing a form's refused changes
        return [_banner(finding) for finding in findings()]


def _banner(finding: Finding) -> Banner:
    endpoint, label = _PLACES.get(finding.topic, ("", ""))
    listing, filters = _LISTS.get(finding.topic, ("", {}))
    url, list_url = allowed_url(endpoint, **finding.about), allowed_url(listing, **filters)
    return Banner(finding, _TONES[finding.level], url, str(label), list_url)
