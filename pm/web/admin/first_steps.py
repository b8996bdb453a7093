"""What a new installation needs, as the overview and the rule form list it."""

from typing import NamedTuple

from flask_babel import gettext as _
from sqlalchemy import exists, select

from pm.extensions.database import db
from pm.orders.models import Order
from pm.outbox.protocol.holds import usable_servers
from pm.rules.models import Rule
from pm.stores.lookup import sources_by_code, stores_by_id
from pm.stores.settings import settings
from pm.web.access import allowed_url

_UNNAMED = "Default store"  # as a new database has it


class Step(NamedTuple):
    done: bool
    title: str
    advice: str
    url: str | None  # None if the user may not open it


def first_steps() -> list[Step]:
    store, *other_stores = stores_by_id().values()
    return [
        *steps_to_a_test(),
        Step(
            bool(other_stores) or store.name != _UNNAMED,
            _("Name your store"),
            _("Its name, logo and colour appear in every email."),
            allowed_url("stores.edit", store_id=store.id),
        ),
        Step(
            bool(db.session.scalar(select(exists().where(Rule.active)))),
            _("Write a rule"),
            _("Name the products, choose the email, and send a test."),
            allowed_url("rules.new"),
        ),
    ]


def steps_to_a_test() -> list[Step]:
    return [
        Step(
            bool(usable_servers()),
            _("Set up the mail server"),
            _("Choose your provider, and test the connection."),
            allowed_url("mail_server.index"),
        ),
        Step(
            any(settings(store_id).sender_email for store_id in stores_by_id()),
            _("Enter a sender address"),
            _("Buyers see it on every email."),
            allowed_url("settings.index"),
        ),
        Step(
            bool(sources_by_code()),
            _("Connect your shop"),
            _("Magento, Shopify, WooCommerce, or any other through the API."),
            allowed_url("sources.new"),
        ),
        Step(
            bool(db.session.scalar(select(exists(Order.id)))),
            _("Get a first order"),
            _("Place one in your shop, or load past orders. Previews and tests use real orders."),
            allowed_url("loads.index"),
        ),
    ]
