"""Coverage: the SKUs that were sold, with their rules and the documents that they lack."""

from collections import Counter
from decimal import Decimal
from typing import Any, NamedTuple

from babel import Locale
from babel.numbers import format_percent
from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import get_locale
from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from wtforms import HiddenField, SearchField, SelectField

from pm.accounts.models import Permission
from pm.matching.patterns import fold, write_patterns
from pm.orders.skus import any_sold_as_part
from pm.reports import sales
from pm.reports.coverage import Cover, covers_of, document_gaps, document_kinds, has_message, uncovered_sales
from pm.reports.coverage_groups import GROUPINGS, coverage_by, groups_of
from pm.reports.sales import Sale, SoldSku
from pm.stores.lookup import find_store, stores_by_id
from pm.web.access import requires
from pm.web.filters import store_filter
from pm.web.forms import FilterForm
from pm.web.navigation import back_url
from pm.web.widgets.grid import page_of_list

blueprint = Blueprint("coverage", __name__, url_prefix="/coverage")
_LONGEST_URL = 4_000  # gunicorn refuses a longer request line


class SalesFilter(FilterForm):
    q = SearchField(_l("SKU or product"))
    store = store_filter(by="code")
    orders = HiddenField()


class RuleFilter(SalesFilter):
    show = SelectField(
        _l("Show"),
        choices={
            "": _l("All"),
            "uncovered": _l("No rule"),
            "missed": _l("Units not covered"),
            "covered": _l("Covered"),
        },
    )
    by = HiddenField()
    group = HiddenField()


class GroupFilter(SalesFilter):
    q = SearchField(_l("Search"))


class DocumentFilter(SalesFilter):
    kind = SelectField(_l("Kind"))
    language = HiddenField()


class CoveredSku(NamedTuple):
    id: str  # the value of its checkbox
    sold: SoldSku
    covers: list[Cover]
    missed: list[Sale]

    @property
    def missed_units(self) -> float:
        return sum(sale.units for sale in self.missed)

    def is_shown_as(self, choice: str) -> bool:
        covered = any(has_message(cover.rule) for cover in self.covers)
        return {"covered": covered, "uncovered": not covered, "missed": bool(self.missed)}[choice]


@blueprint.get("")
@requires(Permission.MANAGE)
def index() -> str:
    form = RuleFilter()
    filters = form.read()
    skus, counted = _sold(filters)
    if (by := filters.get("by", "")) in GROUPINGS:
        skus = [sold for sold in skus if fold(filters.get("group")) in groups_of(sold, by)]
    every = [CoveredSku(sold.sku, sold, covers_of(sold), uncovered_sales(sold)) for sold in skus]
    rows = [row for row in every if _is_sought(row.sold, filters)]
    if show := filters.get("show"):
        rows = [row for row in rows if row.is_shown_as(show)]
    units, missed = sum(sold.units for sold in skus), sum(row.missed_units for row in every)
    covered = sum(row.is_shown_as("covered") for row in every)
    totals = {
        "sold": len(skus),
        "covered": covered,
        "missed": missed,
        "share": _share_covered(units, missed),
    }
    names = {"stores": stores_by_id(), "has_message": has_message}
    return render_template("coverage/index.html", form=form, page=page_of_list(rows), **totals, **names, **counted)


@blueprint.get("/by/category", endpoint="categories", defaults={"by": "category"})
@blueprint.get("/by/brand", endpoint="brands", defaults={"by": "brand"})
@requires(Permission.MANAGE)
def groups(by: str) -> str:
    form = GroupFilter()
    filters = form.read()
    skus, counted = _sold(filters)
    page = page_of_list([group for group in coverage_by(skus, by) if fold(filters.get("q")) in fold(group.name)])
    return render_template("coverage/groups.html", form=form, by=by, page=page, share_of=_share_covered, **counted)


@blueprint.get("/documents")
@requires(Permission.MANAGE)
def documents() -> str:
    form, kinds = DocumentFilter(), document_kinds()
    if not kinds:
        return render_template("coverage/documents.html", kind=None)
    form.kind.choices = {kind: kind for kind in kinds}
    filters = form.read()
    skus, counted = _sold(filters)
    gaps = document_gaps(skus, kind := filters.get("kind", kinds[0]))
    rows = [gap for gap in gaps if _is_sought(gap.sold, filters)]
    if language := filters.get("language"):
        rows = [gap for gap in rows if language in gap.locales]
    by_locale = Counter(locale for gap in gaps for locale in gap.locales)
    languages = [(Locale.parse(each).get_display_name(get_locale()), each, count) for each, count in by_locale.items()]
    totals = {"sold": len(skus), "lacking": len(gaps), "languages": sorted(languages)}
    return render_template(
        "coverage/documents.html", form=form, kind=kind, page=page_of_list(rows), **totals, **counted
    )


@blueprint.post("/rule")
@requires(Permission.MANAGE)
def start_rule() -> ResponseReturnValue:
    ticked = request.form.getlist("ids")
    url = url_for("rules.new", skus=write_patterns(ticked))
    if ticked and len(url) <= _LONGEST_URL:
        return redirect(f"{url}&match_children=on" if any_sold_as_part(ticked) else url)
    flash(_("Tick fewer SKUs, and add the rest in the rule.") if ticked else _("Tick at least one SKU."), "warning")
    return redirect(back_url(url_for(".index")))


def _sold(filters: dict[str, Any]) -> tuple[list[SoldSku], dict[str, Any]]:
    """Also returns the page's note on which orders were counted. Counting all is slow in a large shop."""
    recent = sales.start_of_recent_orders()
    store = find_store(filters.get("store", ""))
    since = None if filters.get("orders") == "all" else recent
    return sales.sold_skus(since, store.id if store else None), {"recent": recent, "since": since}


def _share_covered(units: float, missed: float) -> str:
    """To a tenth of a percent, and never rounded to all or to nothing."""
    part, whole = round(units - missed, 6), round(units, 6)
    thousandths = min(max(round(1000 * part / (whole or 1)), int(part > 0)), 1000 - (part < whole))
    return format_percent(Decimal(thousandths) / 1000, locale=get_locale(), decimal_quantization=False)


def _is_sought(sold: SoldSku, filters: dict[str, Any]) -> bool:
    return "q" not in filters or fold(filters["q"]) in fold(f"{sold.sku}\n{sold.latest.name}")
