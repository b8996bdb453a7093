"""The first page: what went out, what waits, and what is left to set up. It shows counts, and no buyer."""

from datetime import date, timedelta

from babel.dates import format_skeleton
from flask import Blueprint, render_template
from flask_babel import get_locale
from flask_babel import gettext as _

from pm import clock
from pm.health.figures import finished_between, queue_state
from pm.outbox.lacking import orders_lacking_documents
from pm.outbox.models import Status
from pm.web.access import signed_in
from pm.web.admin.first_steps import first_steps
from pm.web.charts import BarChart, Series
from pm.web.localisation import start_of_day, user_timezone

blueprint = Blueprint("overview", __name__)

DAYS = 30
ORDERS_NAMED = 10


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


def _chart(days: list[date]) -> BarChart:
    midnights = [start_of_day(day) for day in (*days, days[-1] + timedelta(days=1))]
    return BarChart(
        [format_skeleton("MMMd", day, locale=get_locale()) for day in days],
        [
            Series(_("Sent"), finished_between(Status.SENT, midnights)),
            Series(_("Failed"), finished_between(Status.FAILED, midnights), "danger"),
        ],
    )
