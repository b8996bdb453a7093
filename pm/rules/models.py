from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import JSON, Connection, ForeignKey, event, false, insert, select
from sqlalchemy.orm import Mapped, mapped_column, relationship

from pm import clock
from pm.documents.models import PdfFile
from pm.extensions.audited import UNAUDITED, Audited
from pm.extensions.cache import Cached
from pm.extensions.database import IDS_NEVER_REUSED, Model
from pm.matching.conditions import CustomerGroupCondition, StoreCondition
from pm.matching.matcher import Conditions
from pm.orders.models import EventType

EMAIL_SENT = "email.sent"  # the trigger of a follow-up
ONCE = 0  # as `repeat_days`: never again
CONDITION_COLUMNS = ("store_ids", "customer_groups", "skus", "when", "match_children")
DECIDING_COLUMNS = ("active", "sends_email", "trigger", "after", *CONDITION_COLUMNS)  # whether an email is queued


class CopyMethod(StrEnum):
    BCC = "bcc"
    COPY = "copy"


class LanguageOf(StrEnum):
    ORDER = "order"
    COUNTRY = "country"  # the order's destination


class Files(StrEnum):
    """How the library's documents reach the buyer. A rule's own PDFs are always attached."""

    AUTO = "auto"  # attached if they fit, else linked
    ATTACHED = "attached"
    LINKS = "links"


class Rule(Audited, Cached, Model):
    __tablename__ = "rules"
    __table_args__ = IDS_NEVER_REUSED
    cache_name = "rules"

    id: Mapped[int] = mapped_column(primary_key=True)
    code: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    active: Mapped[bool]
    skus: Mapped[str]
    when: Mapped[list[dict[str, Any]]] = mapped_column(JSON, server_default="[]")  # see `stores.when`
    match_children: Mapped[bool]
    store_ids: Mapped[list[int]]  # empty means all
    customer_groups: Mapped[list[str]]  # empty means all

    sends_email: Mapped[bool]
    trigger: Mapped[str]
    after: Mapped[str | None]  # of a follow-up, the code of the rule whose email triggers it
    unless_reordered: Mapped[bool] = mapped_column(server_default=false())
    template_id: Mapped[int | None] = mapped_column(ForeignKey("templates.id", ondelete="SET NULL"))
    delay_minutes: Mapped[int]
    copy_to: Mapped[list[str]]
    copy_method: Mapped[str]
    document_kinds: Mapped[list[str]]
    files: Mapped[str] = mapped_column(server_default=Files.AUTO.value)
    keep_proof: Mapped[bool] = mapped_column(server_default=false())  # also of an email without a file
    optional: Mapped[bool]
    hours: Mapped[dict[str, Any] | None]  # see SendingHours
    repeat_days: Mapped[int | None]  # the least time between two emails to one buyer; None for every order
    language: Mapped[str] = mapped_column(server_default=LanguageOf.ORDER.value)
    document_language: Mapped[str] = mapped_column(server_default=LanguageOf.ORDER.value)
    fallback_locale: Mapped[str | None]
    sender_name: Mapped[str | None]  # None for the store's
    reply_to: Mapped[str | None]  # likewise
    choices: Mapped[list[str]] = mapped_column(server_default="[]")  # with any, the rule is a recall

    shows_block: Mapped[bool]
    block_id: Mapped[int | None] = mapped_column(ForeignKey("blocks.id", ondelete="SET NULL"))

    created_at: Mapped[datetime] = mapped_column(default=clock.now, info=UNAUDITED)
    updated_at: Mapped[datetime] = mapped_column(default=clock.now, onupdate=clock.now, info=UNAUDITED)
    version: Mapped[int] = mapped_column(info=UNAUDITED)

    attachments: Mapped[list["Attachment"]] = relationship(cascade="all, delete-orphan", order_by="Attachment.id")

    __mapper_args__ = {"version_id_col": version}

    def __init__(self, **values: Any) -> None:
        """Sets the defaults here and not on insert, since an unsaved rule can be previewed and tested."""
        switches = dict.fromkeys(("match_children", "sends_email", "optional", "shows_block"), False)
        lists: dict[str, Any] = {name: [] for name in ("store_ids", "customer_groups", "copy_to", "document_kinds")}
        lists["choices"] = []
        email = {"trigger": EventType.PLACED, "delay_minutes": 0, "copy_method": CopyMethod.BCC}
        email |= dict.fromkeys(("language", "document_language"), LanguageOf.ORDER)
        email |= {"files": Files.AUTO, "keep_proof": False, "unless_reordered": False}
        super().__init__(**{"active": True, "name": "", "skus": "", "when": []} | switches | lists | email | values)

    @property
    def conditions(self) -> Conditions:
        # Kept until it changes, since the sender asks for every email and a rule may have 50,000 patterns to parse.
        if (asked := (self.skus, self.when, self.match_children)) != vars(self).get("_asked"):
            self._on_items, self._asked = Conditions.on_items(*asked), asked
        stores, groups = StoreCondition(self.store_ids), CustomerGroupCondition(self.customer_groups)
        return Conditions(stores, groups, self._on_items.skus, self._on_items.when)

    @property
    def names_products(self) -> bool:
        """Only a follow-up may name none. Its `conditions` then match no order: see `rules.chains`."""
        conditions = self.conditions
        return bool(conditions.skus.patterns) or conditions.when.names_items

    def covers_store(self, store_id: int) -> bool:
        return StoreCondition(self.store_ids).includes(store_id)


class Attachment(PdfFile, Audited, Cached, Model):
    __tablename__ = "attachments"
    cache_name = "rules"
    audit_label = "file_name"

    id: Mapped[int] = mapped_column(primary_key=True, sort_order=-1)
    rule_id: Mapped[int] = mapped_column(ForeignKey("rules.id", ondelete="CASCADE"), index=True)
    content_type: Mapped[str] = mapped_column(default="application/pdf")


class RuleChange(Model):
    """A change to a rule's deciding columns. Explanations undo these to see the rule that an event met."""

    __tablename__ = "rule_changes"

    id: Mapped[int] = mapped_column(primary_key=True)
    rule_id: Mapped[int] = mapped_column(ForeignKey("rules.id", ondelete="CASCADE"))
    at: Mapped[datetime] = mapped_column(default=clock.now)
    before: Mapped[dict[str, Any] | None]  # the former values of those that changed; None for an edit in 1.0.0


@event.listens_for(Rule, "before_update")
def _record_change(_mapper: object, connection: Connection, rule: Rule) -> None:
    """Runs on every flush, so that no way of saving a rule can forget it."""
    columns = select(*(getattr(Rule, name) for name in DECIDING_COLUMNS)).where(Rule.id == rule.id)
    stored = connection.execute(columns).mappings().first()
    if before := {name: value for name, value in (stored or {}).items() if value != getattr(rule, name)}:
        connection.execute(insert(RuleChange).values(rule_id=rule.id, before=before))
