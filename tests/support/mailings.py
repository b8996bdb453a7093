"""Builders for the library and for mailings."""

from sqlalchemy import select

from pm.documents.pdfs import store_pdf
from pm.documents.revisions import put_file
from pm.extensions.database import db
from pm.mailings import actions
from pm.mailings.queueing import scan
from pm.orders.loading import load_orders
from pm.orders.schema import OrderSnapshot
from pm.outbox.history.models import Proof
from pm.recalls.counting import catch_up
from pm.stores.lookup import find_store
from pm.stores.models import Source
from tests.support.builders import PDF, order


def pdf(label):
    return PDF + label.encode()


def revise(document, locale, label):
    revision = put_file(document, locale, store_pdf(f"{label}.pdf", pdf(label)))
    db.session.commit()
    return revision


def proofs():
    db.session.commit()
    return db.session.scalars(select(Proof).order_by(Proof.id)).all()


def load(*args, store="default", **values):
    """Stores a past order, as a file would."""
    snapshot = OrderSnapshot.model_validate(order(*args, **values))
    load_orders(db.session.scalar(select(Source.id)), [(snapshot, find_store(store).id, None)])
    db.session.commit()


def counted(rule, **scope):
    mailing = actions.plan(rule, **scope)
    db.session.commit()
    return walked(mailing)


def confirmed(rule, **scope):
    mailing = counted(rule, **scope)
    assert actions.confirm(mailing, "ann@shop.example")
    assert any(mailing.confirmed_at for _ in scan(mailing.id))
    return mailing


def queued(rule, **scope):
    mailing = walked(confirmed(rule, **scope))
    catch_up(mailing.rule_id)  # as a worker would, for a recall
    return mailing


def walked(mailing):
    list(scan(mailing.id))
    return mailing
