"""The first page: what went out, what waits, and what is left to set up. That page shows counts, and no buyer."""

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
from pm.outbox.acceptances import accepted_between
from pm.outbox.lacking import orders_lacking_documents
from pm.outbox.models import Attempt, Email, PrunedTotal
from pm.outbox.pruned_totals import pruned_between
from pm.web.access import can_open, requires, signed_in
from pm.web.admin.first_steps import first_steps
from pm.web.charts import BarChart, Series
from pm.web.forms import DayField, FilterForm
from pm.web.localisation import start_of_day, user_timezone
from pm.web.long_grid import long_page

blueprint = Blueprint("overview", __name__)

DAYS = 30
ORDERS_NAMED = 10
_ACCEPTANCES = (
    select(Attempt.id, Attempt, Email.rule_name, Email.status, Email.order_id, Order.number)
    .join(Email, Email.id == Attempt.email_id)
    .join(Order, Order.id == Email.order_id)
)


class DayFilter(FilterForm):
    day = DayField(_l("Day"))


@blueprint.get("/")
@signed_in
def index() -> str:
    now = clock.now()
    today = now.astimezone(user_timezone()).date()
    chart = _chart([today - timedelta(days=back) for back in reversed(range(DAYS))])
    return render_template(
        "overview/index.html",
        now=now,
        queue=queue_state(now),
        chart=chart,
        steps=first_steps(),
        lacking=orders_lacking_documents(ORDERS_NAMED),
    )


@blueprint.get("/log/accepted")
@requires(Permission.LOG)
def accepted() -> str:
    """What the overview counts as sent: a row for each time that the mail server accepted an email."""
    filters = DayFilter()
    day = filters.read().get("day") or clock.now().astimezone(user_timezone()).date()
    span = start_of_day(day), start_of_day(day + timedelta(days=1))
    page = long_page(_ACCEPTANCES, accepted_between(*span), Attempt.id, {"at": Attempt.at}, by_time="at")
    pruned = 0 if filters.errors else db.session.scalar(select(pruned_between(PrunedTotal.accepted, *span)))
    return render_template("log/accepted.html", filters=filters, page=page, pruned=pruned, start=span[0])


def _chart(days: list[date]) -> BarChart:
    midnights = [start_of_day(day) for day in (*days, days[-1] + timedelta(days=1))]
    linked = days if can_open("log.index") else []
    return BarChart(
        [format_skeleton("MMMd", day, locale=get_locale()) for day in days],
        [
            Series(_("Sent"), accepted_by_day(midnights), urls=[url_for(".accepted", day=day) for day in linked]),
            Series(
                _("Failed"),
                failed_by_day(midnights),
                "danger",
                [url_for("log.index", status="failed", failed_on=day) for day in linked],
            ),
        ],
    )
