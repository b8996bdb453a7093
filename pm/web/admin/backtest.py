"""The rule form's backtest, the previews of its example orders, and its SKU suggestions."""

from collections import Counter
from datetime import date, timedelta

from flask import Blueprint, Response, jsonify, render_template, request
from flask_babel import gettext as _
from sqlalchemy import select

from pm.accounts.models import Permission
from pm.errors import UserError
from pm.extensions.database import db
from pm.matching.patterns import MAX_SKU_LENGTH, write_patterns
from pm.orders.models import Order
from pm.orders.skus import suggest
from pm.rendering.samples import sample_of
from pm.reports.backtest import MOST_HINTS, backtest
from pm.rules.chains import product_rule
from pm.rules.search import RuleSearch
from pm.text import storable
from pm.web.access import can, requires
from pm.web.admin.content.live_preview import show
from pm.web.admin.rules.drafts import Draft, rule_from_request
from pm.web.admin.rules.form import RuleForm
from pm.web.admin.rules.views import FORM_MEGABYTES
from pm.web.http.limits import accepts
from pm.web.localisation import day, today, user_timezone
from pm.web.widgets.charts import BarChart, Series

blueprint = Blueprint("backtest", __name__, url_prefix="/rules")
_FEWEST_WEEKS, _MOST_WEEKS = 8, 106


@blueprint.post("/backtest")
@requires(Permission.MANAGE)
@accepts(FORM_MEGABYTES)
def run() -> str:
    try:
        rule = rule_from_request()
    except UserError as error:
        return render_template("reports/backtest_refused.html", error=error)
    result = backtest(rule, user_timezone())
    examples = RuleSearch(product_rule(rule).conditions).among(result.example_ids) if can(Permission.LOG) else ()
    return render_template(
        "reports/backtest.html",
        result=result,
        chart=_chart_of(result.by_week),
        examples=list(examples),
        has_orders=db.session.scalar(select(Order.id).limit(1)),
        most_hints=MOST_HINTS,
    )


@blueprint.post("/backtest/<bigint:order_id>")
@requires(Permission.MANAGE, Permission.LOG)
@accepts(FORM_MEGABYTES)
def example(order_id: int) -> str:
    order = db.get_or_404(Order, order_id)
    form = RuleForm()
    form.check()
    draft = Draft.of(form)
    showing = show(draft.rule, sample_of(order, draft.rule), draft.template, draft.block)
    return render_template("reports/backtest_example.html", showing=showing)


@blueprint.get("/skus")
@requires(Permission.MANAGE)
def skus() -> Response:
    products = suggest(storable(request.args.get("q", ""))[:MAX_SKU_LENGTH])
    return jsonify([product._asdict() | {"pattern": write_patterns([product.sku])} for product in products])


def _chart_of(by_week: Counter[date]) -> BarChart | None:
    """The last two years that have orders. A date in the future is wrong, and must not push them out."""
    if not (past := [week for week in by_week if week <= today()]):
        return None
    count = min(max((max(past) - min(past)).days // 7 + 1, _FEWEST_WEEKS), _MOST_WEEKS)
    weeks = [max(past) - timedelta(weeks=back) for back in reversed(range(count))]
    return BarChart(list(map(day, weeks)), [Series(_("Orders in these weeks"), [by_week[week] for week in weeks])])
