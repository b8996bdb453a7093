"""A source's page. It holds several forms, and shows each again with its errors."""

import json
import shlex
from typing import Any

from flask import render_template, url_for
from sqlalchemy import Select, select

from pm.extensions.database import db
from pm.intake import source_health
from pm.intake.notifications.mended import IS_MENDED
from pm.intake.notifications.models import Notification, ShopStore, WrongSecret
from pm.intake.packages.downloads import DOWNLOADS
from pm.intake.packages.health import package_trouble
from pm.intake.packages.models import Heartbeat, Transfer
from pm.intake.platforms import PLATFORMS
from pm.intake.polling.models import Poll
from pm.orders.models import Order, OrderEvent, same_order
from pm.stores import sources
from pm.stores.models import Source, SourceKind
from pm.web.admin.sources.forms import KINDS, OUTCOMES, AccessForm, SecretForm, SettingsForm
from pm.web.http.proxies import public_url

RECENT = 6
_EXAMPLE_ORDER = {"id": "test-1", "customer": {"email": "ann@example.com"}, "lines": [{"id": "1", "sku": "TEST-1"}]}


def source_or_404(source_id: int) -> Source:
    return db.get_or_404(Source, source_id)


def source_url(source: Source) -> str:
    return url_for("sources.show", source_id=source.id)


def notifications_of(source: Source) -> Select[*tuple[Any, ...]]:
    is_kept = Notification.payload.is_not(None).label("is_kept")
    query = _with_order(Notification).add_columns(Notification.id, is_kept, IS_MENDED.label("is_mended"))
    return query.where(Notification.source_id == source.id)


def source_page(source: Source, new_secret: str | None = None, **posted: object) -> str:
    named_stores = db.session.scalars(select(ShopStore.name).filter_by(source_id=source.id).limit(200))
    forms = {
        "settings": SettingsForm.showing(source, named_stores, formdata=None),
        "access": AccessForm(formdata=None, data={"api_url": source.api_url}),
        "pasted": SecretForm(formdata=None),
    }
    return render_template(
        "sources/show.html",
        source=source,
        new_secret=new_secret,
        kinds=KINDS,
        outcomes=OUTCOMES,
        platform=PLATFORMS.get(source.kind),
        public_url=public_url(),
        hook_url=f"{public_url()}/hooks/{source.code}",
        curl=_curl(new_secret or "YOUR_SECRET"),
        is_polled=sources.is_polled(source),
        polls={poll.purpose: poll for poll in db.session.scalars(select(Poll).filter_by(source_id=source.id))},
        source_problems=[problem for problem in source_health.source_problems() if problem.source.id == source.id],
        wrong_secret=db.session.get(WrongSecret, source.id),
        notifications=db.session.execute(notifications_of(source).order_by(Notification.id.desc()).limit(RECENT)).all(),
        events=_recent_events(source) if source.kind == SourceKind.API else [],
        **_package_of(source),
        **forms | posted,
    )


def _package_of(source: Source) -> dict[str, Any]:
    heartbeat = db.session.get(Heartbeat, source.id)
    return {
        "package": DOWNLOADS.get(source.kind),
        "heartbeat": heartbeat,
        "package_trouble": heartbeat and package_trouble(source, heartbeat),
        "transfers": {each.kind: each for each in db.session.scalars(select(Transfer).filter_by(source_id=source.id))},
    }


def _recent_events(source: Source) -> list[Any]:
    query = _with_order(OrderEvent).where(OrderEvent.source_id == source.id)
    return list(db.session.execute(query.order_by(OrderEvent.received_at.desc()).limit(RECENT)))


def _with_order(model: type[Notification | OrderEvent]) -> Select[*tuple[Any, ...]]:
    return select(model, Order.id.label("order_id"), Order.number).outerjoin(Order, same_order(model))


def _curl(secret: str) -> str:
    options = [
        f"curl {shlex.quote(f'{public_url()}/api/v1/events')}",
        f"-H 'Authorization: Bearer {secret}'",
        "-H 'Content-Type: application/json'",
        f"-d {shlex.quote(json.dumps({'type': 'order.placed', 'order': _EXAMPLE_ORDER}))}",
    ]
    return " \\\n  ".join(options)
