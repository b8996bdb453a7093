"""The search that every page offers. It shows the first rows of each list that the user may open."""

from typing import Any

from flask import Blueprint, abort, render_template
from flask_babel import lazy_gettext as _l
from sqlalchemy import select
from wtforms import SearchField

from pm import clock
from pm.extensions.database import db
from pm.orders.models import Order
from pm.outbox.history import log
from pm.outbox.models import Email
from pm.outbox.protocol.holds import Holds
from pm.rules.models import Rule
from pm.rules.ruleset import rules_by_id
from pm.text import trim
from pm.web.access import can_open, signed_in
from pm.web.admin.rules.listing import mentions
from pm.web.forms import FilterForm, at_most
from pm.web.widgets.grid import MAX_ROWS

blueprint = Blueprint("search", __name__, url_prefix="/search")

SHOWN = 8


class SearchForm(FilterForm):
    q = SearchField(_l("Search"), [at_most(255)])


@blueprint.app_template_global()
def can_search() -> bool:
    return can_open("orders.index") or can_open("rules.index")


@blueprint.get("")
@signed_in
def index() -> str:
    if not can_search():
        abort(403)
    text = trim((form := SearchForm()).read().get("q", ""))
    found: dict[str, Any] = {}
    if text and can_open("orders.index"):
        found |= _orders_and_emails(text)
    if text and can_open("rules.index"):
        found["rules"] = _rules(text)
    return render_template("search.html", form=form, q=text, shown=SHOWN, **found)


def _orders_and_emails(text: str) -> dict[str, Any]:
    """Reads one row more than is shown, so that the page knows whether to offer the whole list."""
    orders = select(Order).where(log.orders_found_by(text, most=MAX_ROWS + 1)).order_by(Order.placed_at.desc())
    emails = log.ROWS.where(log.found_by(text, most=MAX_ROWS + 1)).order_by(Email.created_at.desc())
    return {
        "orders": db.session.scalars(orders.order_by(Order.id.desc()).limit(SHOWN + 1)).all(),
        "emails": db.session.execute(emails.order_by(Email.id.desc()).limit(SHOWN + 1)).all(),
        "holds": Holds(),
        "now": clock.now(),
    }


def _rules(text: str) -> list[Rule]:
    return sorted((rule for rule in rules_by_id().values() if mentions(rule, text)), key=lambda rule: rule.name)
