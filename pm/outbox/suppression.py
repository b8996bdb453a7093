"""Addresses and whole domains that get no mail, or none that is optional."""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import ColumnElement, ForeignKey, UniqueConstraint, and_, delete, exists, false, select
from sqlalchemy.orm import Mapped, mapped_column

from pm import clock
from pm.addresses import address_key
from pm.extensions.database import IDS_NEVER_REUSED, BigId, KeyText, Model, connection, insert_if_absent, partial_index
from pm.extensions.marks import personal, without_detail
from pm.extensions.reason import Reason, coded
from pm.orders.models import Erasure
from pm.outbox import reasons
from pm.outbox.figures.counting import Count, add_counts
from pm.outbox.figures.models import Figure
from pm.outbox.marketplaces import is_marketplace_address
from pm.stores.lookup import buyer_key, buyer_keys, buyers_by_hash, stores_by_id
from pm.stores.settings import settings
from pm.webhooks.models import WebhookEvent
from pm.webhooks.queue import Announcement, announce


class Suppression(Model):
    """An address that gets no mail at all or, with a store, has opted out of that store's optional mail."""

    __tablename__ = "suppressions"
    __table_args__ = (
        UniqueConstraint("buyer_key", "store_id"),
        partial_index("uq_suppressions_everywhere", "buyer_key", where="store_id IS NULL", unique=True),
        IDS_NEVER_REUSED,
    )

    id: Mapped[int] = mapped_column(BigId, primary_key=True)
    buyer_key: Mapped[str]
    store_id: Mapped[int | None] = mapped_column(ForeignKey("stores.id", ondelete="CASCADE"))
    # Its `address_key`, or None once erased.
    address: Mapped[str | None] = mapped_column(KeyText, index=True, info=personal(lambda _: None, exported=False))
    reason: Mapped[Reason] = mapped_column(info=personal(without_detail))
    created_at: Mapped[datetime] = mapped_column(default=clock.now)
    for_new_stores: Mapped[bool] = mapped_column(server_default=false())  # an opt-out that was loaded for every store
    rule_id: Mapped[int | None]  # whose figures count this opt-out


DOMAIN_SUPPRESSED = coded("domain_suppressed", "The address is suppressed, along with its whole domain")
WHOLE_DOMAIN = "*@"
# A buyer can order as *@example.com. Neither their opt-out nor a refusal of that mailbox may speak for the domain.
IS_DOMAIN = and_(
    Suppression.address.is_not(None),
    Suppression.address.startswith(WHOLE_DOMAIN),
    Suppression.reason.is_a(reasons.ADDED_BY_ADMIN),
)


def suppress(address: str, reason: Reason, store_id: int | None = None, rule_id: int | None = None) -> bool:
    """Suppresses all mail or, with a store, its optional mail. Returns False if it already was.

    `rule_id` names the rule whose email the buyer opted out from.
    """
    key, keys = buyer_key(address), buyer_keys(address)
    if is_listed(address, store_id):
        return False
    row: dict[str, object] = {"buyer_key": key, "address": address_key(address), "store_id": store_id, "reason": reason}
    if connection().scalar(select(exists().where(Erasure.buyer_key.in_(keys)))):
        # An old email's link, or a late refusal, must not bring an erased address back.
        row |= {"address": None, "reason": reason.without_detail()}
    row |= {"rule_id": rule_id, "created_at": (now := clock.now())}
    is_new = connection().execute(insert_if_absent(Suppression, returning=("id",)), row).first() is not None
    if is_new and store_id and row["address"]:
        _announce_opt_out(address_key(address), reason, store_id)
    if is_new and rule_id:
        add_counts([Count(rule_id, Figure.OPTED_OUT, now)])
    return is_new


def _announce_opt_out(address: str, reason: Reason, store_id: int) -> None:
    if not (address.startswith(WHOLE_DOMAIN) and reason.is_a(reasons.ADDED_BY_ADMIN)):
        data = {"recipient": address, "store": stores_by_id()[store_id].code, "reason": reason.without_detail()}
        announce([Announcement(WebhookEvent.OPTED_OUT, data, address)])


def optional_skip_reason(address: str, accepts_marketing: bool | None, store_id: int) -> Reason | None:
    """Why a buyer gets no optional mail although they are on no list. A shop that says nothing has not said no."""
    if is_marketplace_address(address):
        return reasons.MARKETPLACE
    return reasons.NO_CONSENT if accepts_marketing is False and settings(store_id).optional_needs_consent else None


def opt_back_in(address: str, store_id: int) -> None:
    lifting = delete(Suppression).where(of_buyer(address), ~IS_DOMAIN).filter_by(store_id=store_id)
    lifted = connection().execute(lifting.returning(Suppression.rule_id, Suppression.created_at)).all()
    add_counts(Count(rule_id, Figure.OPTED_OUT, at, -1) for rule_id, at in lifted if rule_id)


def of_buyer(address: str) -> ColumnElement[bool]:
    return Suppression.buyer_key.in_(buyer_keys(address))


def of_domain(address: str) -> ColumnElement[bool]:
    return and_(of_buyer(_domain_entry(address)), IS_DOMAIN)


def _domain_entry(address: str) -> str:
    return WHOLE_DOMAIN + address_key(address).rpartition("@")[2]


def is_listed(address: str, store_id: int | None) -> bool:
    """With a store, whether they have opted out of its optional mail."""
    return bool(connection().scalar(select(exists().where(of_buyer(address), Suppression.store_id == store_id))))


class Suppressions:
    """The suppressions of several buyers and of their domains, read in one query."""

    def __init__(self, addresses: Collection[str]) -> None:
        owners = buyers_by_hash(addresses)
        self._domain_of = {buyer_key(each): _domain_entry(each) for each in addresses}
        domains = {key: entry for entry in set(self._domain_of.values()) for key in buyer_keys(entry)}
        query = select(Suppression, IS_DOMAIN.label("is_domain")).where(Suppression.buyer_key.in_(owners | domains))
        self._reasons: dict[tuple[str, int | None], Reason] = {}
        for row in connection().execute(query):
            if owner := (domains if row.is_domain else owners).get(row.buyer_key):
                self._reasons[owner, row.store_id] = row.reason

    def skip_reason(self, buyer: str, store_id: int, optional: bool) -> Reason | None:
        domain = self._domain_of.get(buyer, "")
        for scope in (None, store_id) if optional else (None,):
            if (buyer, scope) in self._reasons:
                return reasons.OPTED_OUT if scope else reasons.SUPPRESSED.with_detail(self._reasons[buyer, None])
            if (domain, scope) in self._reasons:
                return DOMAIN_SUPPRESSED.with_detail(self._reasons[domain, scope])
        return None
