"""A bounce mailbox's definition, for the admin's form and the set-up file."""

from typing import Annotated, Any

from flask_babel import gettext as _
from pydantic import Field

from pm import clock
from pm.errors import UserError
from pm.extensions.encryption import encrypt
from pm.feedback.models import Mailbox
from pm.stores.mail_server import MailServer, Secrets, Security, secrets_of
from pm.stores.mail_server_definition import MailServerDefinition
from pm.stores.schema import ANY_CASE, Definition, Name, write_row
from pm.system.hosts import is_loopback


class MailboxDefinition(MailServerDefinition, Definition):
    security: Annotated[Security, ANY_CASE] = Security.TLS
    username: Annotated[Name, Field(min_length=1)]
    folder: Annotated[Name, Field(min_length=1)] = "INBOX"

    def login(self, mailbox: Mailbox) -> MailServer:
        """Secrets that are left out are the stored ones, as far as `stored_secrets` allows."""
        if self.security == Security.PLAIN and not is_loopback(self.host):
            raise UserError(_("Choose TLS or STARTTLS. Only a mailbox on this machine is read without."), "security")
        typed, stored = self.server(None), self.stored_secrets(mailbox)
        if oauth := typed.oauth and typed.oauth.with_secrets_of(stored.oauth):
            oauth.check(secrets_may_follow=True)
        password = None if oauth else typed.password or stored.password
        return MailServer(self.host, self._port(), typed.security, self.username, password, oauth)

    def stored_secrets(self, mailbox: Mailbox) -> Secrets:
        """A secret follows no change of host, port, encryption or user, or it could be led to a stranger."""
        saved = mailbox.host, mailbox.port, mailbox.security, mailbox.username
        return secrets_of(mailbox if saved == (self.host, self._port(), self.security, self.username) else None)

    def _port(self) -> int:
        return self.port or (993 if self.security == Security.TLS else 143)


def save_mailbox(mailbox: Mailbox, definition: MailboxDefinition) -> list[str]:
    """Returns warnings. An exported file has no secrets, so a missing one is no error."""
    login, stored = definition.login(mailbox), secrets_of(mailbox)
    columns = definition.columns(Mailbox) | {"port": login.port, "due_at": clock.now()}
    if any(getattr(mailbox, name) != columns[name] for name in ("host", "port", "username", "folder")):
        columns |= {"uid_validity": 0, "last_uid": 0, "read_at": None, "error": None}
    # Encrypting the same secret again would show as a change in the audit trail.
    if not login.password or login.password != stored.password:
        columns["encrypted_password"] = login.password and encrypt(login.password)
    if not login.oauth or login.oauth != stored.oauth:
        columns["encrypted_oauth"] = login.oauth and login.oauth.encrypted()
    write_row(mailbox, columns)
    missing = login.oauth.missing() if login.oauth else [] if login.password else ["password"]
    return [f"It has no {name} yet, and cannot be read." for name in missing]


def describe_mailbox(mailbox: Mailbox) -> dict[str, Any]:
    """Without its secrets."""
    oauth = secrets_of(mailbox).oauth
    return MailboxDefinition.values_of(mailbox) | {"oauth": oauth and oauth.without_secrets()}


def login_of(mailbox: Mailbox) -> MailServer:
    return MailServer(mailbox.host, mailbox.port, Security(mailbox.security), mailbox.username, *secrets_of(mailbox))
