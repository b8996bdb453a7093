"""Delivery reports: the steps for a relay, their secret, the last report, and those that could not be read."""

import re
from typing import Any
from urllib.parse import urlsplit

from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from sqlalchemy import func, select

from pm.accounts.models import Permission
from pm.environment import environment
from pm.extensions.database import db
from pm.feedback import actions, unreadable
from pm.feedback.models import UnreadableReport
from pm.feedback.relays import RELAYS
from pm.feedback.status import last_reports, reports_come
from pm.reports.email_status import describe_delivery
from pm.stores.report_secret import has_report_secret
from pm.web.access import requires
from pm.web.forms.questions import confirm
from pm.web.http.proxies import public_url
from pm.web.navigation import done

blueprint = Blueprint("delivery_reports", __name__, url_prefix="/settings/delivery-reports")
blueprint.add_app_template_global(reports_come)
blueprint.add_app_template_global(describe_delivery)

_HOSTS = {
    "ses": r"email-smtp\..*amazonaws\.com",
    "postmark": r".*\.postmarkapp\.com",
    "sendgrid": r".*\.sendgrid\.net",
    "mailgun": r".*\.mailgun\.org",
    "brevo": r".*\.(brevo|sendinblue)\.com",
}
_SNS_LINK = re.compile(r"https://sns\.[a-z0-9-]+\.amazonaws\.com(\.cn)?/")


@blueprint.app_template_global()
def report_setup(host: str | None, secret: str | None = None) -> dict[str, Any]:
    """For `delivery/setup.html`. The relay is the one asked for, else the mail server's, else the last to report."""
    last = last_reports()
    by_host = (kind for kind, pattern in _HOSTS.items() if re.fullmatch(pattern, host or ""))
    choices = (request.values.get("relay"), *by_host, *(each.kind for each in last))
    kind = next((each for each in choices if each in RELAYS), None)
    site = urlsplit(public_url())
    address = f"{site.scheme}://pm:{secret or 'SECRET'}@{site.netloc}{site.path}/api/v1/feedback/{kind}"
    return {
        "kind": kind,
        "names": _names(),
        "relays": list(RELAYS),
        "address": address,
        "secret": secret,
        "has_secret": has_report_secret(),
        "is_fixed": bool(environment().feedback_secret),
        "last": last,
        "is_sns_link": _SNS_LINK.match,
        "unreadable": db.session.scalar(select(func.count()).select_from(UnreadableReport)),
    }


@blueprint.post("/secret")
@requires(Permission.CONFIG)
def renew_secret() -> str:
    back = url_for("mail_server.index", relay=request.form.get("relay") or None, _anchor="reports")
    consequence = _("Reports are refused until the relay has the new secret, and some relays do not send them again.")
    if has_report_secret():
        confirm(_("Replace the secret?"), consequence, _("Replace"), back)
    return render_template("delivery/secret.html", secret=actions.renew_secret(), back=back)


@blueprint.get("/unreadable")
@requires(Permission.CONFIG, Permission.LOG)
def list_unreadable() -> str:
    limits = {"days": unreadable.KEPT_FOR.days, "most": unreadable.MOST_KEPT}
    return render_template("delivery/unreadable.html", reports=unreadable.kept(), names=_names(), **limits)


@blueprint.post("/unreadable/<int:newest>/discard")
@requires(Permission.CONFIG, Permission.LOG)
def discard_unreadable(newest: int) -> ResponseReturnValue:
    actions.discard_unreadable(newest)
    return done(_("The reports are discarded."), url_for(".list_unreadable"))


def _names() -> dict[str, str]:
    others = {"message": _("Raw email"), "mailbox": _("Bounce mailbox")}
    return {kind: relay.NAME for kind, relay in RELAYS.items()} | others
