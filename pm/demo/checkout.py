"""What a real shop would do at its checkout: report the order, and sign a token for the success page."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from decimal import Decimal

import jwt
from sqlalchemy import Integer, cast, func, select

from pm import clock
from pm.demo.buyers import Buyer
from pm.demo.catalogue import CATALOGUE, COUNTRIES, SOURCE
from pm.extensions.database import db, lock
from pm.extensions.encryption import decrypt
from pm.intake.events import take_events
from pm.orders.models import Order
from pm.orders.schema import Customer, Event, Line, WholeOrder
from pm.stores.embed_tokens import ALGORITHM
from pm.stores.lookup import source_named

FIRST_NUMBER = 10_001


def order_of(number: int, buyer: Buyer, skus: Sequence[str], placed_at: datetime) -> WholeOrder:
    is_scanned = number % 8 != 0  # so that the recall has buyers whose serial number is unknown
    return WholeOrder(
        id=str(number),
        store=buyer.store,
        country=COUNTRIES[buyer.store][number % 3],
        placed_at=placed_at,
        total=str(sum(Decimal(CATALOGUE[sku].price) for sku in skus)),
        customer=Customer.model_validate(buyer),
        lines=[
            Line(
                id=str(place),
                sku=sku,
                name=CATALOGUE[sku].name_in(buyer.store),
                price=CATALOGUE[sku].price,
                attributes={"serial": f"OS-{number - FIRST_NUMBER + 1}"} if sku == "SANDER-125" and is_scanned else {},
            )
            for place, sku in enumerate(skus, start=1)
        ],
    )


def place_order(buyer: Buyer, skus: Sequence[str]) -> str:
    """Returns the order's number."""
    lock(["demo's order numbers"])
    used = cast(Order.external_id, Integer)  # by the shop, or by a visitor through the API
    last = db.session.scalar(select(func.max(used)).where(used.between(FIRST_NUMBER, 2 * FIRST_NUMBER)))
    number = last + 1 if last else FIRST_NUMBER
    take_events(source_named(SOURCE), [Event(type="order.placed", order=order_of(number, buyer, skus, clock.now()))])
    db.session.commit()
    return str(number)


def embed_token(order: Order) -> str:
    now, secret = clock.now(), decrypt(source_named(SOURCE).encrypted_embed_secret or "")
    claims = {"iss": SOURCE, "iat": now, "exp": now + timedelta(minutes=10), "order": order.external_id}
    return jwt.encode(claims, secret, ALGORITHM)
