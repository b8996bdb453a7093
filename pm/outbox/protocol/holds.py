"""What keeps due emails Pending, at no attempt's cost."""

from enum import ReprEnum
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from sqlalchemy import ColumnElement, and_, exists, false, select

from pm.environment import environment
from pm.extensions.database import connection, database_time
from pm.extensions.encryption import UnreadableSecret
from pm.extensions.reason import Reason, coded
from pm.outbox.delivery.mailing_pause import held_by_a_pause, mailing_hold
from pm.outbox.models import IS_PENDING, Email
from pm.outbox.relay_trouble import outages
from pm.outbox.relay_trouble.outages import OngoingOutage
from pm.outbox.restores.pause import is_paused
from pm.rules.links import rules_with_links
from pm.stores.lookup import base_url, public_address, stores_by_id
from pm.stores.mail_server import MailServer, mail_server, server_id, servers_in_use
from pm.stores.settings import settings
from pm.system.hosts import is_loopback


class Hold(Reason, ReprEnum):
    RESTORED = coded("paused", "Sending is paused, since the database was restored or copied")
    NO_MAIL_SERVER = coded("no_mail_server", "No mail server is set")
    UNREADABLE_PASSWORD = coded("unreadable_password", "The mail server's password was saved under another SECRET_KEY")
    DISABLED = coded("disabled", "The store is switched off")
    NO_SENDER = coded("no_sender", "No sender address is set")
    NO_TEST_RECIPIENT = coded("no_test_recipient", "Test Mode is on, and has no valid recipient")
    NO_PUBLIC_ADDRESS = coded("no_public_address", "No public address is set for the links in the email")


class Holds:
    """Everything that holds mail back. Each part is read once, at first use, so make one for a page or a claim."""

    def __init__(self, paused: bool | None = None) -> None:
        """`paused` is for a caller that has just looked for a restore."""
        self._paused = paused

    def of(self, email: Any) -> Reason | None:
        return self.of_rule(email.rule_id, email.store_id) or mailing_hold(email)

    def of_rule(self, rule_id: int, store_id: int) -> Reason | None:
        outage = self.outage_of(store_id)
        return self.in_set_up(rule_id, store_id) or (outage.error.without_detail() if outage else None)

    def in_set_up(self, rule_id: int, store_id: int) -> Hold | None:
        """A hold that only an admin can lift. An outage, in contrast, is ended by sending."""
        lacks_address = rule_id in self.rules_lacking_an_address and self._needs_address(store_id)
        return self.stores.get(store_id) or (Hold.NO_PUBLIC_ADDRESS if lacks_address else None)

    def outage_of(self, store_id: int) -> OngoingOutage | None:
        return self.outages.get(server_id(store_id))

    @cached_property
    def stores(self) -> dict[int, Hold]:
        if is_paused() if self._paused is None else self._paused:
            return dict.fromkeys(stores_by_id(), Hold.RESTORED)
        holds = {store_id: _store_hold(store_id, server) for store_id, server in self._servers.items()}
        return {store_id: hold for store_id, hold in holds.items() if hold}

    @cached_property
    def outages(self) -> dict[int, OngoingOutage]:
        """By server, and only where mail is due. Only a send can end an outage, so another may be long over."""
        return {id: outage for id, outage in outages.by_server().items() if self._has_due_mail(id)}

    @cached_property
    def rules_lacking_an_address(self) -> list[int]:
        """Mail with a link to us waits while that link would lead a buyer nowhere."""
        if public_address():
            return []
        linking = rules_with_links()
        return linking if linking and self._stores_mailing_outside else []

    def buyers_can_reach_us(self, store_id: int) -> bool:
        return bool(public_address()) or store_id not in self._stores_mailing_outside

    def links_will_work(self, rule_id: int, store_id: int) -> bool:
        """Also true if the rule's emails wait until they do."""
        return bool(public_address()) or rule_id in self.rules_lacking_an_address or not self._needs_address(store_id)

    def held_for_its_link(self) -> ColumnElement[bool]:
        if not self.rules_lacking_an_address:
            return false()
        store_ids = list(filter(self._needs_address, stores_by_id()))
        return and_(Email.rule_id.in_(self.rules_lacking_an_address), Email.store_id.in_(store_ids))

    def held_emails(self) -> ColumnElement[bool]:
        """Selects the emails that wait for an admin."""
        return Email.store_id.in_(self.stores) | self.held_for_its_link() | held_by_a_pause()

    def _needs_address(self, store_id: int) -> bool:
        """Mail in Test Mode does not, since no buyer gets it."""
        return store_id in self._stores_mailing_outside and not diversion(store_id)

    @cached_property
    def _stores_mailing_outside(self) -> set[int]:
        """In a local trial, the mail server and the admin are both on loopback, and the link works."""
        is_local = is_loopback(urlsplit(base_url()).hostname or "")
        return {
            store_id
            for store_id, server in self._servers.items()
            if isinstance(server, MailServer) and not (is_local and is_loopback(server.host))
        }

    @cached_property
    def _servers(self) -> dict[int, MailServer | Hold]:
        """By store."""
        by_store: dict[int, MailServer | Hold] = {}
        for store_ids in servers_in_use().values():
            by_store |= dict.fromkeys(store_ids, server_or_hold(store_ids[0]))
        return by_store

    def _has_due_mail(self, id: int) -> bool:
        store_ids = set(servers_in_use().get(id, ())) - self.stores.keys()
        due = exists().where(IS_PENDING, Email.scheduled_at <= database_time(), Email.store_id.in_(store_ids))
        return bool(connection().scalar(select(due)))


def server_or_hold(store_id: int | None) -> MailServer | Hold:
    try:
        return mail_server(store_id) or Hold.NO_MAIL_SERVER
    except UnreadableSecret:
        return Hold.UNREADABLE_PASSWORD


def usable_servers() -> list[MailServer]:
    """Those that a store uses, and whose secrets can be read."""
    servers = (server_or_hold(store_ids[0]) for store_ids in servers_in_use().values())
    return [server for server in servers if isinstance(server, MailServer)]


def diversion(store_id: int) -> str | None:
    """Who gets the store's mail in place of its buyers, while Test Mode is on."""
    chosen = settings(store_id)
    return environment().test_mode_recipient or (chosen.test_mode_recipient if chosen.test_mode else None)


def _store_hold(store_id: int, server: MailServer | Hold) -> Hold | None:
    chosen = settings(store_id)
    if isinstance(server, Hold):
        return server
    if not chosen.enabled:
        return Hold.DISABLED
    if not chosen.sender_email:
        return Hold.NO_SENDER
    return Hold.NO_TEST_RECIPIENT if chosen.test_mode and not diversion(store_id) else None
