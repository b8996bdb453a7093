"""The filters of proof of sending."""

from collections.abc import Callable
from typing import Any

from flask_babel import lazy_gettext as _l
from sqlalchemy import ColumnElement, and_, or_, select
from wtforms import IntegerField, SearchField, StringField
from wtforms.validators import NumberRange

from pm.addresses import address_key
from pm.documents.models import Document
from pm.extensions.database import db
from pm.orders.search import starts_with
from pm.outbox.history.models import Proof
from pm.outbox.history.proof import of_order
from pm.web.filters import on_days
from pm.web.forms import DayField, FilterForm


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
        }
        used = self.read()
        return [by_name[name](used[name]) for name in used if name in by_name] + on_days(used, Proof.sent_at)


def _for_document(text: str) -> ColumnElement[bool]:
    """If the text is a document's code, it matches only that document."""
    if db.session.scalar(select(Document.id).filter_by(code=text)):
        return Proof.document == text
    titled = select(Document.code).where(Document.title.icontains(text, autoescape=True))
    named = or_(*(each.icontains(text, autoescape=True) for each in (Proof.file_name, Proof.document_title)))
    # The grid shows the rule's name where there is no document.
    by_rule = and_(Proof.document.is_(None), Proof.rule_name.icontains(text, autoescape=True))
    return or_(Proof.document.in_(titled), Proof.document == text, Proof.sha256 == text.lower(), named, by_rule)
