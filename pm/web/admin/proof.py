"""Proof of sending: searched, exported, and printed for one order."""

from flask import Blueprint, Response, abort, render_template
from sqlalchemy import select

from pm import clock
from pm.accounts.actions import record_export
from pm.accounts.models import Permission
from pm.extensions.database import db
from pm.orders.models import Order
from pm.outbox.history.models import Download, Proof
from pm.outbox.history.proof import DOWNLOADED_AT, FIELDS, entries, for_order
from pm.stores.lookup import stores_by_id
from pm.stores.settings import settings
from pm.web.access import requires
from pm.web.downloads import csv_download, pdf_download
from pm.web.filters.proof import ProofFilters
from pm.web.widgets.grid import page_of

blueprint = Blueprint("proof", __name__, url_prefix="/proof")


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
    held = db.get_or_404(Order, order_id)
    return _printable(held, held.number)


@blueprint.get("/<bigint:proof_id>/order")
@requires(Permission.LOG)
def order_of(proof_id: int) -> str:
    """Proof outlives its order."""
    proof = db.get_or_404(Proof, proof_id)
    return _printable(proof, proof.order_number)


@blueprint.get("/<bigint:proof_id>/file")
@requires(Permission.LOG)
def download(proof_id: int) -> Response:
    proof = db.get_or_404(Proof, proof_id)
    return pdf_download(proof.file_name or "", proof.sha256 or abort(404))


def _printable(order: Order | Proof, number: str) -> str:
    rows = db.session.scalars(select(Proof).where(for_order(order)).order_by(Proof.id)).all()
    of_files = select(Download).filter_by(source_id=order.source_id, external_id=order.external_id)
    downloads = db.session.scalars(of_files.order_by(Download.id)).all()
    store = stores_by_id().get(order.store_id)
    return render_template(
        "proof/order.html", number=number, store=store, rows=rows, downloads=downloads, now=clock.now()
    )
