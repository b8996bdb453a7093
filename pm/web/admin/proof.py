"""Proof of sending: searched, exported, and printed for one order."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

from flask import Blueprint, Response, abort, render_template
from flask_babel import lazy_gettext as _l
from sqlalchemy import ColumnElement, and_, or_, select
from wtforms import IntegerField, SearchField, StringField
from wtforms.validators import NumberRange

from pm import clock
from pm.accounts.actions import record_export
from pm.accounts.models import Permission
from pm.addresses import address_key
from pm.documents.models import Document
from pm.extensions.database import db
from pm.orders.models import Order
from pm.orders.search import starts_with
from pm.outbox.history.proof import DOWNLOADED_AT, FIELDS, entries, for_order, of_order
from pm.outbox.models import Download, Proof
from pm.stores.lookup import stores_by_id
from pm.stores.settings import settings
from pm.web.access import requires
from pm.web.downloads import csv_download, pdf_download
from pm.web.forms import DayField, FilterForm
from pm.web.localisation import start_of_day
from pm.web.widgets.grid import page_of

blueprint = Blueprint("proof", __name__, url_prefix="/proof")


class ProofFilters(FilterForm):
    personal = ("buyer",)

    order = StringField(_l("Order #"))
    buyer = StringField(_l("Buyer's address"))
    document = SearchField(_l("Document or file"))
    mailing = IntegerField(_l("Mailing #"), [NumberRange(1, 2**31 - 1, _l("Enter the number of a mailing."))])
    since = DayField(_l("From"))
    until = DayField(_l("To"))

    def conditions(self) -> list[ColumnElement[bool]]:
        by_name: dict[str, Callable[[Any], ColumnElement[bool]]] = {
            "order": of_order,
            "buyer": lambda start: starts_with(Proof.recipient_key, address_key(start)),
            "document": _for_document,
            "mailing": lambda number: Proof.mailing_id == number,
            "since": lambda day: Proof.sent_at >= start_of_day(day),
            "until": lambda day: Proof.sent_at < start_of_day(day + timedelta(days=1)),
        }
        return [by_name[name](value) for name, value in self.read().items()]


@blueprint.get("")
@requires(Permission.LOG)
def index() -> str:
    filters = ProofFilters()
    page = page_of(select(Proof).where(*filters.conditions()), Proof.id, {"sent": Proof.id}, default="-sent")
    ids = [proof.id for proof in page.rows]
    downloaded = dict(db.session.execute(select(Proof.id, DOWNLOADED_AT).where(Proof.id.in_(ids))).all())
    return render_template(
        "proof/index.html", filters=filters, page=page, downloaded=downloaded, days=settings().proof_retention_days
    )


@blueprint.get("/export")
@requires(Permission.LOG)
def export() -> Response:
    filters = ProofFilters()
    conditions = filters.conditions()
    filters.require_valid()
    order_number = filters.order.data or ""
    record_export("proofs", "" if "@" in order_number else order_number, filter=filters.for_audit())
    return csv_download("proof.csv", FIELDS, (entry.values() for entry in entries(*conditions)))


@blueprint.get("/orders/<bigint:order_id>")
@requires(Permission.LOG)
def order(order_id: int) -> str:
    held = db.session.get(Order, order_id) or abort(404)
    return _printable(held, held.number)


@blueprint.get("/<bigint:proof_id>/order")
@requires(Permission.LOG)
def order_of(proof_id: int) -> str:
    """Proof outlives its order."""
    proof = db.session.get(Proof, proof_id) or abort(404)
    return _printable(proof, proof.order_number)


@blueprint.get("/<bigint:proof_id>/file")
@requires(Permission.LOG)
def download(proof_id: int) -> Response:
    proof = db.session.get(Proof, proof_id) or abort(404)
    return pdf_download(proof.file_name or "", proof.sha256 or abort(404))


def _printable(order: Order | Proof, number: str) -> str:
    rows = db.session.scalars(select(Proof).where(for_order(order)).order_by(Proof.id)).all()
    of_files = select(Download).filter_by(source_id=order.source_id, external_id=order.external_id)
    downloads = db.session.scalars(of_files.order_by(Download.id)).all()
    store = stores_by_id().get(order.store_id)
    return render_template(
        "proof/order.html", number=number, store=store, rows=rows, downloads=downloads, now=clock.now()
    )


def _for_document(text: str) -> ColumnElement[bool]:
    """If the text is a document's code, it matches only that document."""
    if db.session.scalar(select(Document.id).filter_by(code=text)):
        return Proof.document == text
    titled = select(Document.code).where(Document.title.icontains(text, autoescape=True))
    named = or_(*(each.icontains(text, autoescape=True) for each in (Proof.file_name, Proof.document_title)))
    # The grid shows the rule's name where there is no document.
    by_rule = and_(Proof.document.is_(None), Proof.rule_name.icontains(text, autoescape=True))
    return or_(Proof.document.in_(titled), Proof.document == text, Proof.sha256 == text.lower(), named, by_rule)
