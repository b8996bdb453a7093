"""Optional mail carries an unsubscribe link, so it stays Pending while that link would lead a buyer nowhere."""

from typing import Any
from urllib.parse import urlsplit

from sqlalchemy import ColumnElement, Select, and_, false

from pm.extensions.reason import Reason, coded
from pm.outbox.models import Email
from pm.outbox.protocol.holds import diversion, mail_server_hold
from pm.rules.ruleset import rules_by_id
from pm.stores.lookup import base_url, public_address, stores_by_id
from pm.stores.mail_server import mail_server
from pm.system.hosts import is_loopback

NO_PUBLIC_ADDRESS = coded("no_public_address", "No public address is set for the unsubscribe link")


def rules_lacking_an_address() -> list[int]:
    if public_address():
        return []
    optional = [rule.id for rule in rules_by_id().values() if rule.optional and rule.sends_email]
    return optional if optional and _may_leave_this_machine() else []


def link_hold(rule_id: int, store_id: int) -> Reason | None:
    """Mail in Test Mode is not held, since no buyer gets it."""
    return NO_PUBLIC_ADDRESS if rule_id in rules_lacking_an_address() and not diversion(store_id) else None


def held_for_its_link() -> ColumnElement[bool]:
    if not (rule_ids := rules_lacking_an_address()):
        return false()
    return and_(Email.rule_id.in_(rule_ids), Email.store_id.not_in(list(filter(diversion, stores_by_id()))))


def without_those_held_for_links(emails: Select[*tuple[Any, ...]]) -> Select[*tuple[Any, ...]]:
    return emails.where(~held_for_its_link()) if rules_lacking_an_address() else emails


def _may_leave_this_machine() -> bool:
    """In a local trial, the mail server and the admin are both on loopback, and the link works."""
    if mail_server_hold() or not (server := mail_server()):
        return False  # nothing is sent anyway, and that hold is the one to show
    return not (is_loopback(server.host) and is_loopback(urlsplit(base_url()).hostname or ""))
