"""The first page: what went out, what waits, and what is left to set up. That page shows counts, and no buyer."""

from collections.abc import Callable
from datetime import date, timedelta

from babel.dates import format_skeleton
from flask import Blueprint, render_template, url_for
from flask_babel import get_locale
from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from sqlalchemy import select

from pm import clock
from pm.accounts.models import Permission
from pm.extensions.database import db
from pm.health.figures import accepted_by_day, failed_by_day, queue_state
from pm.orders.models import Order
from pm.outbox.history.acceptances import accepted_between
from pm.outbox.history.models import PrunedTotal
from pm.outbox.history.pruned_totals import pruned_between
from pm.outbox.lacking_documents import orders_lacking_documents
from pm.outbox.models import Attempt, Email
from pm.web.access import can_open, requires, signed_in
from pm.web.admin.first_steps import first_steps
from pm.web.admin.rules.figures import busiest_rules
from pm.web.forms import DayField, FilterForm
from pm.web.localisation import last_days, span_of_days, start_of_day
from pm.web.widgets.charts import BarChart, Series
from pm.web.widgets.long_grid import long_page

blueprint = Blueprint("overview", __name__)

DAYS = 30
ORDERS_NAMED = 10
RULES_SHOWN = 20
_ACCEPTANCES = (
    select(Attempt.id, Attempt, Email.rule_name, Email.status, Email.order_id, Order.number)
    .join(Email, Email.id == Attempt.email_id)
    .join(Order, Order.id == Email.order_id)
)


class DayFilter(FilterForm):
    since = DayField(_l("From"))
    until = DayField(_l("To"))


@blueprint.get("/")
@signed_in
def index() -> str:
    now, days = clock.now(), last_days(DAYS)
    return render_template(
        "overview/index.html",
        now=now,
        queue=queue_state(now),
        chart=_chart(days),
        rules=busiest_rules(days[0]) if can_open("rule_figures.show") else [],
        rules_shown=RULES_SHOWN,
        steps=first_steps(),
        lacking=orders_lacking_documents(ORDERS_NAMED),
    )


@blueprint.get("/log/accepted")
@requires(Permission.LOG)
def accepted() -> str:
    """What the overview counts as sent: a row for each time that the mail server accepted an email."""
    filters = DayFilter()
    used = filters.read()
    span = span_of_days(used.get("since"), used.get("until"))
    page = long_page(_ACCEPTANCES, accepted_between(*span), Attempt.id, {"at": Attempt.at}, by_time="at")
    pruned = 0 if filters.errors else db.session.scalar(select(pruned_between(PrunedTotal.accepted, *span)))
    return render_template("log/accepted.html", filters=filters, page=page, pruned=pruned)


def _chart(days: list[date]) -> BarChart:
    midnights = [start_of_day(day) for day in (*days, days[-1] + timedelta(days=1))]
    sent = Series(_("Sent"), accepted_by_day(midnights), "primary", *_links(days, _sent_url))
    failed = Series(_("Failed"), failed_by_day(midnights), "danger", *_links(days, _failed_url))
    return BarChart([format_skeleton("MMMd", day, locale=get_locale()) for day in days], [sent, failed])


def _links(days: list[date], url_of: Callable[[date, date], str]) -> tuple[list[str], str | None]:
    """To the list of what was counted on each day, and on all of them."""
    return ([url_of(day, day) for day in days], url_of(days[0], days[-1])) if can_open("log.index") else ([], None)


def _sent_url(first: date, last: date) -> str:
    return url_for(".accepted", since=first, until=last)


def _failed_url(first: date, last: date) -> str:
    return url_for("log.index", status="failed", failed_since=first, failed_until=last)
