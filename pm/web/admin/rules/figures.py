"""The rules' figures: over time on a page for each rule, and in brief on the rule's form and the overview."""

from collections import Counter
from dataclasses import dataclass
from datetime import date

from babel.dates import format_skeleton
from flask import Blueprint, render_template, request
from flask_babel import LazyString, get_locale
from flask_babel import lazy_gettext as _l

from pm.accounts.models import Permission
from pm.extensions.database import db
from pm.feedback.status import reports_come
from pm.outbox.figures.models import Figure
from pm.outbox.figures.reading import Figures, figures_by_rule, figures_over_time
from pm.rules.models import Rule
from pm.rules.ruleset import rules_by_id
from pm.web.access import requires
from pm.web.localisation import last_days, start_of_day, today
from pm.web.widgets.charts import BarChart, Series

blueprint = Blueprint("rule_figures", __name__, url_prefix="/rules")

LABELS = {
    Figure.MATCHED: _l("Matched"),
    Figure.SENT: _l("Sent"),
    Figure.DELIVERED: _l("Delivered"),
    Figure.BOUNCED: _l("Bounced"),
    Figure.OPTED_OUT: _l("Opted out"),
    Figure.DOWNLOADED: _l("Downloaded"),
}
PERIODS = {"days": _l("Last 30 days"), "months": _l("Last 12 months"), "years": _l("Last 10 years")}
_TONES = {Figure.DELIVERED: "success", Figure.BOUNCED: "danger", Figure.OPTED_OUT: "warning"}


@blueprint.app_template_global()
def figure_labels() -> dict[Figure, LazyString]:
    return LABELS


@blueprint.app_template_global()
def unknown_figures() -> tuple[Figure, ...]:
    """Without delivery reports, a 0 would say that nothing arrived and nothing bounced."""
    return () if reports_come() else (Figure.DELIVERED, Figure.BOUNCED)


@dataclass(frozen=True)
class OverTime:
    labels: list[str]
    periods: list[Figures]

    @property
    def totals(self) -> Figures:
        return sum(self.periods, Counter())

    def chart(self, figure: Figure) -> BarChart:
        values = [period[figure] for period in self.periods]
        return BarChart(self.labels, [Series(str(LABELS[figure]), values, _TONES.get(figure, "primary"))])


@blueprint.get("/<int:rule_id>/figures")
@requires(Permission.MANAGE)
def show(rule_id: int) -> str:
    rule = db.get_or_404(Rule, rule_id)
    period = next((each for each in PERIODS if each == request.args.get("period")), "days")
    figure = next((each for each in Figure if each == request.args.get("figure")), Figure.SENT)
    chosen = {"period": period, "figure": figure}
    return render_template("rules/figures.html", rule=rule, counted=over_time(rule, period), periods=PERIODS, **chosen)


def over_time(rule: Rule, period: str = "days") -> OverTime:
    skeleton, days = _first_days(period)
    labels = [format_skeleton(skeleton, day, locale=get_locale()) for day in days]
    return OverTime(labels, figures_over_time(rule.id, list(map(start_of_day, days))))


def busiest_rules(since: date) -> list[tuple[Rule, Figures]]:
    """The rules that have a figure since that day, those with the most matches first."""
    rules, counted = rules_by_id(), figures_by_rule(start_of_day(since))
    found = [(rules[id], figures) for id, figures in counted.items() if id in rules and any(figures.values())]
    return sorted(found, key=lambda each: (-each[1][Figure.MATCHED], each[0].id))


def _first_days(period: str) -> tuple[str, list[date]]:
    """How the period's bars are labelled, and the day on which each begins."""
    now = today()
    if period == "years":
        return "y", [date(year, 1, 1) for year in range(now.year - 9, now.year + 1)]
    if period == "months":
        months = (divmod(now.year * 12 + now.month - 12 + step, 12) for step in range(12))
        return "yMMM", [date(year, month + 1, 1) for year, month in months]
    return "MMMd", last_days(30)
