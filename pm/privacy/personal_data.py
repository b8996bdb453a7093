"""Finds the rows that concern an address. Export and erasure share this, so they cover the same rows."""

import json
import re
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, SQLColumnExpression, Text, cast, or_, select

from pm.accounts.models import AuditEntry
from pm.addresses import address_key, keys_in, spellings
from pm.extensions.database import db
from pm.orders.models import Order, OrderEvent
from pm.outbox.erasure import emails_of, proofs_of
from pm.outbox.history.models import Proof
from pm.outbox.models import Attempt, Email, Result
from pm.stores.lookup import buyer_key, buyer_keys
from pm.webhooks.models import WebhookMessage

# An address in these audit entries belongs to staff: a user, a sender, a copy's recipient.
_STAFF_KINDS = ("users", "settings", "rules")


class PersonalData:
    def __init__(self, address: str) -> None:
        self.address, self.buyer_key = address_key(address), buyer_key(address)
        self.buyer_keys, self._forms = buyer_keys(address), spellings(address)
        # An order's address field may hold more than the address, as in `Mia <mia@example.com>`.
        fields = db.session.scalars(select(Order.email_key).where(self._may_be_in(Order.email_key)).distinct())
        self.keys = {self.address, *(each for each in fields if self.address in keys_in(each))}
        self.orders = Order.email_key.in_(self.keys)
        # What a shop sent in the place of an address, such as "none", is too common to look for in free text.
        choices = "|".join(re.escape(form) for form in self._forms if re.search(r"@|\.[a-z]", form)) or "(?!)"
        # The lookarounds keep ann@example.com from being found in joann@example.com.au.
        self.pattern = re.compile(rf"(?<![\w.+-])(?:{choices})(?![\w-]|\.\w)", re.IGNORECASE)

    def emails(self) -> ColumnElement[bool]:
        to_address = select(Email.id).where(Email.recipient_key.in_(self.keys))
        return Email.id.in_(to_address.union(select(Email.id).where(emails_of(self.orders))))

    def proofs(self) -> ColumnElement[bool]:
        to_address = select(Proof.id).where(Proof.recipient_key.in_(self.keys))
        return Proof.id.in_(to_address.union(select(Proof.id).where(proofs_of(self.orders))))

    def webhook_messages(self) -> ColumnElement[bool]:
        return WebhookMessage.buyer_key.in_({*self.buyer_keys, *map(buyer_key, self.keys)})

    def attempts(self) -> Sequence[Attempt]:
        """Reads the whole table, since an email may have gone on to another address."""
        query = select(Attempt).where(self._may_be_in(Attempt.recipient, Attempt.reply)).order_by(Attempt.id)
        return [each for each in db.session.scalars(query) if self._is_in(each.recipient, each.reply)]

    def linked_addresses(self) -> list[str]:
        """The other addresses of the emails that an admin corrected from or to this one."""
        corrections = select(Attempt).where(Attempt.result == Result.READDRESSED)
        naming = db.session.scalars(corrections.where(self._may_be_in(Attempt.recipient, Attempt.reply)))
        ids = [each.email_id for each in naming if self._is_in(each.recipient, each.reply)]
        ids += db.session.scalars(select(Email.id).where(self.emails(), Email.corrected))
        pairs = select(Email.recipient, Order.email).join(Order, Order.id == Email.order_id).where(Email.id.in_(ids))
        found = [address for pair in db.session.execute(pairs) for address in pair]
        found += (each.recipient for each in db.session.scalars(corrections.where(Attempt.email_id.in_(ids))))
        return sorted({address_key(address) for address in found if address} - self.keys)

    def waiting_events(self) -> Sequence[OrderEvent]:
        """These events have no order yet, but a tracking link can contain the address."""
        query = select(OrderEvent).where(OrderEvent.applied_at.is_(None), self._may_be_in(OrderEvent.details))
        return [each for each in db.session.scalars(query) if self._is_in(each.details)]

    def audit_entries(self) -> Sequence[AuditEntry]:
        query = select(AuditEntry).where(
            AuditEntry.kind.not_in(_STAFF_KINDS), self._may_be_in(AuditEntry.subject, AuditEntry.details)
        )
        return [each for each in db.session.scalars(query) if self._is_in(each.subject, each.details)]

    def _may_be_in(self, *columns: SQLColumnExpression[Any]) -> ColumnElement[bool]:
        # Other characters become wildcards: the databases fold their case differently, and JSON escapes them.
        likes = {f"%{re.sub(r'[^a-z0-9@.-]+', '%', form)}%" for form in self._forms}
        return or_(*(cast(column, Text).ilike(like) for column in columns for like in likes))

    def _is_in(self, *values: object) -> bool:
        return self.pattern.search(json.dumps(values, ensure_ascii=False)) is not None
