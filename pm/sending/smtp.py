"""Sends mail over a connection that it opens when needed, and tests the connection's settings."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress

from flask import current_app
from sqlalchemy.exc import SQLAlchemyError

from pm.addresses import address_key, wire_form
from pm.environment import environment
from pm.errors import UserError
from pm.extensions.database import db
from pm.outbox import reasons
from pm.sending import smtp_session
from pm.sending.smtp_handshake import own_name
from pm.sending.smtp_session import Dropped, SmtpSession, connect
from pm.sending.transport import Accepted, Envelope, InDoubt, NotSent, Undeliverable, Unreachable, Withdrawn
from pm.stores.lookup import stores_by_id
from pm.stores.mail_server import MailServer
from pm.stores.oauth.tokens import NoToken, access_token
from pm.stores.settings import settings


class SmtpTransport:
    """One connection, opened when it is needed and used again. All mail of every kind leaves through here."""

    def __init__(self, server: MailServer) -> None:
        """Only the constructor needs the application and its database, so any thread can send."""
        self._server, self._name, self._only_recipient = server, own_name(), environment().test_mode_recipient
        self._app_context = current_app.app_context
        self._session: SmtpSession | None = None

    def send(
        self, envelope: Envelope, message: Sequence[bytes], before_hand_off: Callable[[], None] = lambda: None
    ) -> Accepted:
        """Transmits nothing of the message until `before_hand_off` has returned."""
        only = self._only_recipient
        if only and {*map(address_key, (envelope.recipient, *envelope.blind_copies))} != {address_key(only)}:
            raise Undeliverable(reasons.ONLY_TEST_RECIPIENT.with_detail(only))
        deadline = time.monotonic() + smtp_session.MESSAGE_SECONDS
        if self._session:
            # Servers drop connections that are idle or have carried enough. That is no failure of this message.
            with suppress(Dropped):
                return self._try(envelope, message, before_hand_off, deadline)
        return self._try(envelope, message, before_hand_off, deadline)

    def connect(self, deadline: float) -> SmtpSession:
        """A refused OAuth token is replaced once: it may have been revoked, or predate a permission."""
        token = self._token()
        try:
            return connect(self._server, self._name, deadline, token)
        except Unreachable as error:
            if not error.reason.is_a(reasons.TOKEN_REFUSED):
                raise
        return connect(self._server, self._name, deadline, self._token(refused=token))

    def close(self) -> None:
        if session := self._session:
            self._session = None
            session.allow(time.monotonic() + 2)
            with suppress(OSError):
                session.quit()
            session.close()

    def _token(self, refused: str | None = None) -> str | None:
        if not self._server.oauth:
            return None
        try:
            with self._app_context():  # which gives this thread a database session
                return access_token(self._server.oauth, self._server.username or "", refused)
        except NoToken as error:
            raise Unreachable(error.reason) from None
        except SQLAlchemyError:  # which is no fault of the email
            raise Unreachable(reasons.TOKEN_STORE_AWAY) from None

    def _try(
        self, envelope: Envelope, message: Sequence[bytes], before_hand_off: Callable[[], None], deadline: float
    ) -> Accepted:
        """On a new connection, if there is none."""
        session = self._session = self._session or self.connect(deadline)
        session.allow(deadline)
        try:
            refused_copies = session.address(envelope, sum(map(len, message)))
            waiting_since = time.monotonic()
            before_hand_off()
            # A slow database does not count against the server.
            session.allow(deadline + time.monotonic() - waiting_since)
            reply = session.transmit(message)
            if not reply.startswith("2"):
                # With a copy among the recipients, a refusal at the end does not say whose mailbox is meant.
                raise session.refusal(reply, of_recipient=len(refused_copies) == len(envelope.blind_copies))
            return Accepted(reply, refused_copies)
        except (NotSent, InDoubt, Withdrawn) as error:
            if isinstance(error, Dropped | InDoubt) or not session.reset():
                session.close()
                self._session = None
            raise


def check_connection(server: MailServer) -> None:
    """Connects and logs in, as a send would. Without a login, it asks whether the server takes mail. It sends none."""
    transport = SmtpTransport(server)
    senders = (settings(store_id).sender_email for store_id in (server.store_id, *stores_by_id()))
    sender = next((wire_form(each) or "" for each in senders if each and each.isascii()), "")
    db.session.commit()  # no transaction stays open during SMTP
    try:
        with closing(transport.connect(time.monotonic() + smtp_session.STEP_SECONDS / 2)) as session:
            if not server.username:
                session.require_no_login(sender)
    except Unreachable as error:
        raise UserError(error.reason.translated()) from None
