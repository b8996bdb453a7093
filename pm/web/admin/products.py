"""The catalogue: each product with its sales, rules and documents, and loading products from a file."""

from dataclasses import replace

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from flask_wtf.file import FileField, FileRequired
from wtforms import SearchField, SelectField

from pm.accounts.models import Permission
from pm.catalogue import actions
from pm.catalogue.files import COLUMNS
from pm.catalogue.listing import listed_products, product_keys
from pm.catalogue.models import Product
from pm.reports.coverage import has_message
from pm.reports.products import product_reports
from pm.stores.lookup import source_named
from pm.web.access import requires
from pm.web.forms import FilterForm, Form
from pm.web.http.limits import MOST_PRODUCTS, accepts
from pm.web.names import source_names
from pm.web.widgets.grid import page_of

blueprint = Blueprint("products", __name__, url_prefix="/products")

MAX_MEGABYTES = 200


class ProductFilter(FilterForm):
    q = SearchField(_l("Search"), render_kw={"placeholder": _l("SKU, name, brand, category or tag")})


class UploadForm(Form):
    file = FileField(_l("File"), [FileRequired(_l("Choose a file."))])
    source = SelectField(_l("Source"), default="", description=_l("Choose one if the file has the shop's product ids."))


@blueprint.get("")
@requires(Permission.MANAGE)
def index() -> str:
    form = ProductFilter()
    page = page_of(product_keys(form.read().get("q", "")), Product.key, {"sku": Product.key}, default="sku")
    page = replace(page, rows=product_reports(listed_products(page.rows)))
    return render_template("products/index.html", form=form, page=page, has_message=has_message)


@blueprint.route("/import", methods=["GET", "POST"])
@requires(Permission.MANAGE)
@accepts(MAX_MEGABYTES)
def upload() -> ResponseReturnValue:
    form, findings, count = UploadForm(), None, 0
    form.source.choices = {"": _("Every shop")} | source_names(by="code")
    if form.validate_on_submit():
        with form.catching_errors():
            file, source = form.file.data, source_named(form.source.data) if form.source.data else None
            findings, count = actions.import_products(file.stream, file.filename, source, MOST_PRODUCTS)
    facts = {"limit": MAX_MEGABYTES, "columns": [name for name in COLUMNS if name not in ("sku", "product_id")]}
    return render_template("products/upload.html", form=form, findings=findings, count=count, **facts)
