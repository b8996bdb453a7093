"""Plain builders for test data. Each commits what it makes."""

import itertools
from datetime import timedelta

from sqlalchemy import select, update

from pm import clock
from pm.content.models import Block, Template
from pm.documents.models import Document, Revision
from pm.documents.pdfs import store_pdf
from pm.extensions.database import db
from pm.intake.events import take_events
from pm.orders.schema import Event
from pm.outbox.models import Email
from pm.outbox.protocol.claiming import SendBatch
from pm.rules.models import Attachment, Rule
from pm.sending.sender import send_due
from pm.stores.lookup import find_store, sources_by_code
from pm.stores.models import Source, Store
from pm.stores.settings import write_setting
from pm.stores.sources import set_secret
from tests.support.pdfs import one_page_pdf

PDF = one_page_pdf(bytes(range(256)) * 8)
_numbers = itertools.count(1)


def saved(row):
    db.session.add(row)
    db.session.commit()
    return row


def secret_of(code="shop"):
    return f"the-secret-of-the-source-{code}"


def make_store(code="de", **values):
    return saved(Store(code=code, **{"name": f"Store {code}"} | values))


def make_source(code="shop", kind="api", **values):
    source = Source(code=code, kind=kind, **{"name": code, "store_id": find_store("default").id} | values)
    set_secret(source, secret_of(code))
    return saved(source)


def make_template(body="<p>Hello {{ customer.first_name }}</p>", subject="Order {{ order.number }}", **values):
    code = values.pop("code", f"template-{next(_numbers)}")
    return saved(Template(code=code, subject=subject, body=body, **{"name": code} | values))


def make_block(body="<p>Register your {{ items.first.name }}.</p>", **values):
    code = values.pop("code", f"block-{next(_numbers)}")
    return saved(Block(code=code, body=body, **{"name": code} | values))


def make_rule(code="solvents", skus="SOLV-*", template=None, pdfs=None, **values):
    """Sends an email when an order is placed, unless told otherwise. `pdfs` maps file names to bytes."""
    defaults = {"name": code, "sends_email": True, "template_id": (template or make_template()).id}
    attachments = [Attachment(**store_pdf(name, content)) for name, content in (pdfs or {}).items()]
    return saved(Rule(code=code, skus=skus, attachments=attachments, **defaults | values))


def make_follow_up(code="tips", after="solvents", skus="", **values):
    """Due a week after the earlier email, unless told otherwise."""
    return make_rule(code, skus, trigger="email.sent", after=after, **{"delay_minutes": 7 * 24 * 60} | values)


def make_document(code="sheet", skus="SOLV-*", kind="safety", files=None):
    """`files` maps locales, '' for none, to bytes."""
    revisions = [
        Revision(locale=locale, number=1, **store_pdf(f"{code}_{locale}.pdf" if locale else f"{code}.pdf", content))
        for locale, content in (files or {"": PDF}).items()
    ]
    return saved(Document(code=code, title=code.title(), kind=kind, skus=skus, revisions=revisions))


def set_settings(store=None, **values):
    for key, value in values.items():
        write_setting(key, str(value), store)
    db.session.commit()


def line(sku="SOLV-5", id="1", **values):
    return {"id": id, "sku": sku, "name": f"Product {sku}", "price": "19.90"} | values


def order(id="1001", *skus, email="ann@example.com", **values):
    """As the API takes it, with a line for each SKU."""
    lines = [line(sku, str(number)) for number, sku in enumerate(skus or ["SOLV-5"], start=1)]
    return {"id": id, "customer": {"email": email, "first_name": "Ann", "last_name": "Lee"}, "lines": lines} | values


def event(type, order, **values):
    """`order` is a whole order or an id."""
    return {"type": type, "order": {"id": order} if isinstance(order, str) else order} | values


def placed(*args, **values):
    return event("order.placed", order(*args, **values))


def shipped(order, *line_ids, id="S1", **values):
    lines = [{"line_id": line_id} for line_id in line_ids]
    return event("shipment.created", order, shipment={"id": id, "lines": lines} | values)


def report(*events, source="shop"):
    """Takes the events as the API would, from a source that is made if need be."""
    if source not in sources_by_code():
        make_source(source)
    receipts = take_events(sources_by_code()[source], [Event.model_validate(each) for each in events])
    db.session.commit()
    return receipts


def send():
    """As `pm send` does."""
    return send_due(batch=SendBatch())


def emails():
    db.session.commit()
    return db.session.scalars(select(Email).order_by(Email.id)).all()


def the_email():
    (email,) = emails()
    return email


def change_emails(**values):
    db.session.execute(update(Email).values(**values))
    db.session.commit()


def make_due():
    change_emails(scheduled_at=ago(seconds=1))


def ago(**duration):
    return clock.now() - timedelta(**duration)
