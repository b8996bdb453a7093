"""All of a source's notifications, and the payloads that are kept."""

from flask import Blueprint, abort, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import ngettext
from sqlalchemy import select

from pm.accounts.models import Permission
from pm.extensions.database import db
from pm.intake.actions import discard_notifications, replay_notifications
from pm.intake.notifications.mended import IS_MENDED
from pm.intake.notifications.models import NOTIFICATIONS_KEPT_FOR, Notification
from pm.stores.models import Source
from pm.text import storable
from pm.web.access import requires
from pm.web.admin.sources.forms import OUTCOMES, NotificationFilters
from pm.web.admin.sources.page import notifications_of, source_or_404
from pm.web.forms.questions import confirm
from pm.web.navigation import back_url
from pm.web.widgets.grid import page_of, selected_ids

blueprint = Blueprint("notifications", __name__, url_prefix="/sources/<int:source_id>/deliveries")


@blueprint.get("")
@requires(Permission.CONFIG)
def index(source_id: int) -> str:
    source, filters = source_or_404(source_id), NotificationFilters()
    query = notifications_of(source)
    if outcome := filters.read().get("outcome"):
        query = query.where(Notification.outcome == outcome, ~IS_MENDED)
    page = page_of(query, Notification.id, {"received": Notification.id}, default="-received")
    words = {"outcomes": OUTCOMES, "days": NOTIFICATIONS_KEPT_FOR.days}
    return render_template("sources/notifications.html", source=source, page=page, filters=filters, **words)


@blueprint.get("/<bigint:notification_id>")
@requires(Permission.CONFIG, Permission.LOG)
def show(source_id: int, notification_id: int) -> str:
    source = source_or_404(source_id)
    notification = db.session.scalar(select(Notification).filter_by(source_id=source_id, id=notification_id))
    if not notification or notification.payload is None:
        abort(404)
    payload = storable(notification.payload.decode(errors="replace"))
    return render_template("sources/payload.html", source=source, notification=notification, payload=payload)


@blueprint.post("/replay")
@requires(Permission.CONFIG, Permission.LOG)
def replay(source_id: int) -> ResponseReturnValue:
    source, ids = source_or_404(source_id), selected_ids(bits=63)
    readable = replay_notifications(source, ids)
    message = _("Notifications that could now be read: %(count)s of %(total)s.", count=readable, total=len(ids))
    flash(message, "success" if readable == len(ids) else "warning")
    return redirect(back_url(_list_url(source)))


@blueprint.post("/discard")
@requires(Permission.CONFIG, Permission.LOG)
def discard(source_id: int) -> ResponseReturnValue:
    source = source_or_404(source_id)
    consequence = _("Their payloads are deleted, and no email is sent for them. This cannot be undone.")
    confirm(_("Discard these unreadable notifications?"), consequence, _("Discard"), _list_url(source))
    count = discard_notifications(source, selected_ids(bits=63))
    flash(ngettext("%(num)d notification is discarded.", "%(num)d notifications are discarded.", count), "success")
    return redirect(back_url(_list_url(source)))


def _list_url(source: Source) -> str:
    return url_for(".index", source_id=source.id)
