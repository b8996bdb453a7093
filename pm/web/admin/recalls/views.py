"""The page that follows a recall, its monthly export, and reminders."""

from datetime import date

from flask import Blueprint, Response, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import format_date, ngettext
from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from sqlalchemy import select

from pm.accounts.models import Permission
from pm.extensions.database import db
from pm.outbox.models import Mailing
from pm.recalls import actions, background, counting, figures
from pm.recalls.figures import Figures
from pm.recalls.models import Recall
from pm.rules.choices import choice_label
from pm.rules.ruleset import rules_by_id
from pm.web.access import requires, signed_in_user
from pm.web.admin.recalls.lookup import counted_recall
from pm.web.downloads import csv_download
from pm.web.forms.questions import is_agreed, show_question
from pm.web.http.limits import HEAD_START
from pm.web.navigation import done
from pm.web.widgets.charts import BarChart, Series

blueprint = Blueprint("recalls", __name__, url_prefix="/recalls")

LABELS = {
    "affected": _l("Affected"),
    "told": _l("Told"),
    "delivered": _l("Delivered"),
    "answered": _l("Answered"),
    "corrected": _l("Corrected"),
    "told_by_post": _l("Reached by post"),
    "reminded": _l("Reminded"),
}
MOST_BARS = 45


@blueprint.get("")
@requires(Permission.LOG)
def index() -> str:
    counting.catch_up_all(seconds=0)
    recalls = db.session.scalars(select(Recall).order_by(Recall.id.desc())).all()
    rows = [(recall, Figures(recall.id).totals()) for recall in recalls]
    return render_template("recalls/index.html", rows=rows, labels={name: LABELS[name] for name in figures.MAIN})


@blueprint.get("/<int:recall_id>")
@requires(Permission.LOG)
def show(recall_id: int) -> str:
    recall = counted_recall(recall_id)
    counts, measure = Figures(recall_id), "units" if request.args.get("in") == "units" else "buyers"
    totals = counts.totals()
    mailings = select(Mailing).where(Mailing.rule_id == recall_id, Mailing.confirmed_at.is_not(None))
    return render_template(
        "recalls/show.html",
        recall=recall,
        rule=rules_by_id().get(recall_id),
        is_behind=recall_id in background.due(),
        totals=totals,
        labels=LABELS,
        answers=[
            (choice_label(name.removeprefix(figures.CHOSE)), amount)
            for name, amount in totals.items()
            if name.startswith(figures.CHOSE) and amount.buyers
        ],
        measure=measure,
        chart=_chart(counts, measure),
        months=[(f"{each:%Y-%m}", format_date(each, "LLLL y")) for each in reversed(counts.months)],
        mailings=db.session.scalars(mailings.order_by(Mailing.id.desc())).all(),
    )


@blueprint.get("/<int:recall_id>/month")
@requires(Permission.LOG)
def export_month(recall_id: int) -> Response:
    recall = counted_recall(recall_id)
    month = _month(request.args.get("month"), Figures(recall_id).months[-1])
    actions.note_export(recall, month=f"{month:%Y-%m}")
    rows = list(Figures(recall_id).month_rows(recall.name, month))
    return csv_download(f"recall-{recall_id}-{month:%Y-%m}.csv", figures.FIELDS, rows)


@blueprint.route("/<int:recall_id>/remind", methods=["GET", "POST"])
@requires(Permission.MANAGE, Permission.LOG)
def remind(recall_id: int) -> ResponseReturnValue:
    counted_recall(recall_id)
    here, rule = url_for(".show", recall_id=recall_id), rules_by_id().get(recall_id)
    if not (count := actions.count_to_remind(rule)) or not rule:
        flash(
            _("Nobody is due a reminder. All whom email reached have answered, or had one in the last 24 hours."),
            "info",
        )
        return redirect(here)
    consequence = ngettext(
        "%(num)d buyer was reached and has not answered. They get the email again, marked as a reminder.",
        "%(num)d buyers were reached and have not answered. They get the email again, marked as a reminder.",
        count,
    )
    # Answers come in all the time, so only a higher count is asked about again.
    if not is_agreed(count=count):
        show_question(_("Send reminders?"), consequence, _("Send the reminders"), here, danger=False)
    actions.remind(rule, signed_in_user().email)
    background.step(recall_id, HEAD_START)
    return done(_("The reminders are queued."), here)


def _month(text: str | None, latest: date) -> date:
    try:
        month = date.fromisoformat(f"{text}-01") if text else latest
    except ValueError:
        abort(404)
    return month if month <= latest else abort(404)


def _chart(counts: Figures, measure: str) -> BarChart:
    """Each bar is as high as all that are affected, and is split by how far they have come."""
    places = range(len(counts.days) - 1, -1, -(len(counts.days) // MOST_BARS + 1))[::-1]
    stages = (
        ("corrected", _("Corrected"), "success"),
        ("answered", _("Answered, not yet corrected"), "primary"),
        ("told", _("Told, no answer yet"), "warning"),
        ("affected", _("Not yet told"), "secondary"),
    )
    below, series = [0] * len(places), []
    for figure, label, tone in stages:
        running = counts.running(figure, measure)
        values = [max(running[place] - height, 0) for place, height in zip(places, below, strict=True)]
        below = [height + value for height, value in zip(below, values, strict=True)]
        series.append(Series(label, values, tone))
    return BarChart([format_date(counts.days[place], "d MMM") for place in places], series, is_running=True)
