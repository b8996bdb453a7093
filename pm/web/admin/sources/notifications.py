"""All of a source's deliveries, and the payloads that are kept."""

from flask import Blueprint, abort, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import ngettext
from sqlalchemy import select, update

from pm.accounts import audit
from pm.accounts.models import Permission
from pm.extensions.database import db, execute_counting_rows
from pm.intake.notifications import receiving
from pm.intake.notifications.models import NOTIFICATIONS_KEPT_FOR, Notification, NotificationOutcome
from pm.intake.polling.pages import fetch_again
from pm.stores.lookup import source_named
from pm.stores.models import Source
from pm.text import storable, translatable
from pm.web.access import requires
from pm.web.admin.sources.forms import OUTCOMES, NotificationFilters
from pm.web.admin.sources.page import notifications_of, source_or_404
from pm.web.forms import confirmation
from pm.web.grid import page_of, selected_ids
from pm.web.navigation import back_url

blueprint = Blueprint("deliveries", __name__, url_prefix="/sources/<int:source_id>/deliveries")


@blueprint.get("")
@requires(Permission.CONFIG)
def index(source_id: int) -> str:
    source, filters = source_or_404(source_id), NotificationFilters()
    query = notifications_of(source)
    if outcome := filters.read().get("outcome"):
        query = query.where(Notification.outcome == outcome)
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
    source, ids, readable = source_or_404(source_id), selected_ids(bits=63), 0
    unreadable = select(Notification).filter_by(source_id=source_id, outcome=NotificationOutcome.UNREADABLE)
    # One at a time, since each may be megabytes, and takes the lock of its order.
    for notification_id in ids:
        if (notification := db.session.scalar(unreadable.filter_by(id=notification_id))) and (
            body := _body(source, notification)
        ):
            receiving.replay(source, notification, body)
            audit.record(translatable("replayed a delivery"), "sources", source.code, delivery=notification_id)
            readable += notification.outcome != NotificationOutcome.UNREADABLE
            db.session.commit()
    message = _("Read now: %(count)s of %(total)s.", count=readable, total=len(ids))
    flash(message, "success" if readable == len(ids) else "warning")
    return redirect(back_url(_list_url(source)))


@blueprint.post("/discard")
@requires(Permission.CONFIG, Permission.LOG)
def discard(source_id: int) -> ResponseReturnValue:
    source = source_or_404(source_id)
    consequence = _("Their payloads are deleted, and no email is sent for them. This cannot be undone.")
    if asking := confirmation(_("Discard these unreadable deliveries?"), consequence, _("Discard"), _list_url(source)):
        return asking
    unreadable = update(Notification).filter_by(source_id=source_id, outcome=NotificationOutcome.UNREADABLE)
    chosen = unreadable.where(Notification.id.in_(selected_ids(bits=63)))
    count = execute_counting_rows(chosen.values(outcome=NotificationOutcome.DISCARDED, payload=None))
    audit.record(translatable("discarded deliveries"), "sources", source.code, count=count)
    db.session.commit()
    flash(ngettext("%(num)d delivery is discarded.", "%(num)d deliveries are discarded.", count), "success")
    return redirect(back_url(_list_url(source)))


def _body(source: Source, notification: Notification) -> bytes | None:
    if (record_id := notification.unfetched_id) is None:
        return notification.payload
    topic, shop = notification.topic, source_named(source.code)
    db.session.commit()  # no transaction stays open while we wait for the network
    return fetch_again(shop, topic, record_id)


def _list_url(source: Source) -> str:
    return url_for(".index", source_id=source.id)
