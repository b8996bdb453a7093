"""The first page: what went out, what waits, and what is left to set up. It shows counts, and no buyer."""

from datetime import date, timedelta
from typing import NamedTuple

from babel.dates import format_skeleton
from flask import Blueprint, render_template
from flask_babel import get_locale
from flask_babel import gettext as _
from sqlalchemy import exists, select

from pm import clock
from pm.extensions.database import db
from pm.orders.models import Order
from pm.outbox.holds import mail_server_hold
from pm.outbox.models import Status
from pm.rules.models import Rule
from pm.stores.directory import sources_by_code, stores_by_id
from pm.stores.settings import settings
from pm.upkeep.health.figures import finished_between, queue_state
from pm.web.access import signed_in
from pm.web.charts import BarChart, Series
from pm.web.localisation import start_of_day, user_timezone

blueprint = Blueprint("overview", __name__)

DAYS = 30


class Step(NamedTuple):
    done: bool
    title: str
    advice: str
    endpoint: str


@blueprint.get("/")
@signed_in
def index() -> str:
    now = clock.now()
    today = now.astimezone(user_timezone()).date()
    chart = _chart([today - timedelta(days=back) for back in reversed(range(DAYS))])
    return render_template("overview/index.html", now=now, queue=queue_state(now), chart=chart, steps=_first_steps())


def _chart(days: list[date]) -> BarChart:
    midnights = [start_of_day(day) for day in (*days, days[-1] + timedelta(days=1))]
    return BarChart(
        [format_skeleton("MMMd", day, locale=get_locale()) for day in days],
        [
            Series(_("Sent"), finished_between(Status.SENT, midnights)),
            Series(_("Failed"), finished_between(Status.FAILED, midnights), "danger"),
        ],
    )


def _first_steps() -> list[Step]:
    has_rule, has_order = db.session.execute(select(exists().where(Rule.active), exists(Order.id))).one()
    has_sender = any(settings(store_id).sender_email for store_id in stores_by_id())
    return [
        Step(
            not mail_server_hold(),
            _("Set up the mail server"),
            _("Choose your provider, and test the connection."),
            "mail_server.index",
        ),
        Step(has_sender, _("Enter a sender address"), _("Buyers see it on every email."), "settings.index"),
        Step(
            bool(sources_by_code()),
            _("Connect your shop"),
            _("Magento, Shopify, WooCommerce, or any other through the API."),
            "sources.new",
        ),
        Step(
            has_order,
            _("Get a first order"),
            _("Place one in your shop, or load past orders. Previews and tests use real orders."),
            "loads.index",
        ),
        Step(has_rule, _("Write a rule"), _("Name the products, choose the email, and send a test."), "rules.new"),
    ]
