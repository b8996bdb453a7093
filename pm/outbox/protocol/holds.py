"""What keeps due emails Pending, at no attempt's cost."""

from enum import ReprEnum

from pm.environment import environment
from pm.extensions.encryption import UnreadableSecret
from pm.extensions.reason import Reason, coded
from pm.outbox.restores.pause import is_paused
from pm.stores.lookup import stores_by_id
from pm.stores.mail_server import mail_server
from pm.stores.settings import settings


class Hold(Reason, ReprEnum):
    RESTORED = coded("paused", "Sending is paused, since the database was restored or copied")
    NO_MAIL_SERVER = coded("no_mail_server", "No mail server is set")
    UNREADABLE_PASSWORD = coded("unreadable_password", "The mail server's password was saved under another SECRET_KEY")
    DISABLED = coded("disabled", "The store is switched off")
    NO_SENDER = coded("no_sender", "No sender address is set")
    NO_TEST_RECIPIENT = coded("no_test_recipient", "Test Mode is on, and has no valid recipient")


def held_stores() -> dict[int, Hold]:
    everywhere = Hold.RESTORED if is_paused() else mail_server_hold()
    holds = {store_id: everywhere or _store_hold(store_id) for store_id in stores_by_id()}
    return {store_id: hold for store_id, hold in holds.items() if hold}


def diversion(store_id: int) -> str | None:
    """Who gets the store's mail in place of its buyers, while Test Mode is on."""
    chosen = settings(store_id)
    return environment().test_mode_recipient or (chosen.test_mode_recipient if chosen.test_mode else None)


def mail_server_hold() -> Hold | None:
    try:
        return None if mail_server() else Hold.NO_MAIL_SERVER
    except UnreadableSecret:
        return Hold.UNREADABLE_PASSWORD


def _store_hold(store_id: int) -> Hold | None:
    chosen = settings(store_id)
    if not chosen.enabled:
        return Hold.DISABLED
    if not chosen.sender_email:
        return Hold.NO_SENDER
    return Hold.NO_TEST_RECIPIENT if chosen.test_mode and not diversion(store_id) else None
