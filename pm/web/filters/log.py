"""The email log's filters, read from the URL."""

import hashlib
import re
from collections.abc import Callable
from datetime import datetime
from typing import Any

from flask_babel import LazyString
from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from sqlalchemy import ColumnElement, and_, false, literal_column, select, true
from wtforms import SelectField

from pm import clock
from pm.errors import UserError
from pm.extensions.database import db
from pm.extensions.reason import Reason
from pm.health.figures import finished_as, in_backlog
from pm.outbox.by_hand.changes import waited_for_documents
from pm.outbox.history.log import found_by
from pm.outbox.history.models import PrunedTotal
from pm.outbox.history.pruned_totals import pruned_between
from pm.outbox.models import IS_TROUBLED, Delivery, Email, Status
from pm.web.filters import BuyerFilters, on_days
from pm.web.forms import DayField
from pm.web.localisation import span_of_days
from pm.web.names import as_choices, rule_names
from pm.web.widgets.grid import MAX_ROWS, count_up_to

STATUS_NAMES = {
    Status.PENDING: _l("Pending"),
    Status.SENT: _l("Sent"),
    Status.FAILED: _l("Failed"),
    Status.CANCELLED: _l("Cancelled"),
}
# The parts of a status that other pages count.
_PARTS: dict[str, tuple[LazyString, Callable[[], ColumnElement[bool]]]] = {
    "due": (_l("Pending, due now"), lambda: and_(Email.status == Status.PENDING, Email.scheduled_at <= clock.now())),
    "later": (_l("Pending, due later"), lambda: and_(Email.status == Status.PENDING, Email.scheduled_at > clock.now())),
    "backlog": (_l("Pending, in the backlog"), in_backlog),
    "no_file": (_l("Failed, waiting for a file"), waited_for_documents),
    "bounced": (_l("Sent, and bounced"), lambda: _reported_as(Delivery.BOUNCED)),
    "complained": (_l("Sent, and marked as spam"), lambda: _reported_as(Delivery.COMPLAINED)),
}
_FAILED_DAYS = ("failed_since", "failed_until")


class LogFilters(BuyerFilters):
    status = SelectField(_l("Status"))
    rule = SelectField(_l("Rule"))
    failed_since = DayField(_l("Failed from"))
    failed_until = DayField(_l("Failed until"))
    reason = SelectField(_l("Reason"))

    def __init__(self, given: Any = None) -> None:
        super().__init__(given)
        statuses = {"": _("All")} | {status.value: str(name) for status, name in STATUS_NAMES.items()}
        self.status.choices = statuses | {name: str(label) for name, (label, _which) in _PARTS.items()}
        names = {"": _("All")} | as_choices(rule_names())
        if re.fullmatch("[0-9]{1,9}", self.rule.data or ""):
            names.setdefault(self.rule.data, _("A deleted rule"))
        self.rule.choices = names
        self._reasons = _reasons_to_wait() if self.reason.data else {}
        reasons = {"": _("All")} | {key: each.translated() for key, each in self._reasons.items()}
        reasons.setdefault(self.reason.data or "", _("A reason that no longer holds"))
        self.reason.choices = reasons
        self.used = self.read()

    def __iter__(self) -> Any:
        from_links = (name for name in (*_FAILED_DAYS, "reason") if any(self[name].raw_data or ()))
        return (self[name] for name in ("q", "status", "rule", "store", "since", "until", *from_links))

    def which(self) -> ColumnElement[bool]:
        conditions = on_days(self.used, Email.created_at)
        if "store" in self.used:
            conditions.append(Email.store_id == int(self.used["store"]))
        if status := self.used.get("status"):
            conditions.append(_PARTS[status][1]() if status in _PARTS else Email.status == status)
        if self.used.keys() & _FAILED_DAYS:
            # As a list of ids, or the database would walk all failures in the order of their creation.
            failed = select(Email.id).where(finished_as(Status.FAILED, *self._failed_span())).correlate(None)
            conditions.append(Email.id.in_(failed))
        if "reason" in self.used:
            reason = self._reasons.get(self.used["reason"])
            conditions.append(Email.error == reason if reason else false())
        if "rule" in self.used:
            conditions.append(Email.rule_id == int(self.used["rule"]))
        if text := self.used.get("q"):
            return found_by(text, *conditions, most=MAX_ROWS + 1)
        return and_(true(), *conditions)

    def exactly(self) -> ColumnElement[bool]:
        """The condition for an action or an export, which must cover exactly the rows that were asked for."""
        self.require_valid()
        if self.used.get("q") and count_up_to(select(Email.id).where(self.which()), MAX_ROWS + 1) > MAX_ROWS:
            raise UserError(_("This search finds more than 10,000 emails. Type more of it, or add a filter."), "q")
        return self.which()

    def in_words(self) -> list[tuple[str, str]]:
        """The label and the value of each filter in use."""
        fields = (field for field in self if field.name in self.used)
        return [(field.label.text, getattr(field, "choices", {}).get(field.data, str(field.data))) for field in fields]

    def pruned(self) -> int:
        """How many more the overview counts, if the days of failure are all that was asked for."""
        asked = self.used.keys() - {"status"}
        if self.errors or not asked or asked - set(_FAILED_DAYS) or self.used.get("status", "failed") != "failed":
            return 0
        return db.session.scalar(select(pruned_between(PrunedTotal.failed, *self._failed_span()))) or 0

    def _failed_span(self) -> tuple[datetime, datetime]:
        return span_of_days(self.used.get("failed_since"), self.used.get("failed_until"))


def reason_key(reason: Reason) -> str:
    """Stands for a reason in a URL, for which its words can be too long."""
    return hashlib.sha256(reason.stored.encode()).hexdigest()[:16]


def _reported_as(delivery: Delivery) -> ColumnElement[bool]:
    # As a list of ids from their small index, or the database would walk the whole log.
    return Email.id.in_(select(Email.id).where(literal_column(IS_TROUBLED), Email.delivery == delivery).correlate(None))


def _reasons_to_wait() -> dict[str, Reason]:
    reasons = db.session.scalars(select(Email.error).where(waited_for_documents()).distinct())
    return {reason_key(reason): reason for reason in reasons if reason}
