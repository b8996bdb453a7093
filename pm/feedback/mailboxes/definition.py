"""A bounce mailbox's definition, for the admin's form and the set-up file."""

from dataclasses import replace
from typing import Annotated, ClassVar

from flask_babel import gettext as _
from pydantic import Field

from pm import clock
from pm.errors import UserError
from pm.feedback.models import Mailbox
from pm.stores.mail_server import (
    MailServer,
    Security,
    login_columns,
    missing_secrets,
    secrets_of,
    stored_secrets,
)
from pm.stores.mail_server_definition import MailServerDefinition
from pm.stores.schema import ANY_CASE, Definition, Name, write_row
from pm.system.hosts import is_loopback


class MailboxDefinition(MailServerDefinition, Definition):
    usual_ports: ClassVar = {Security.PLAIN: 143, Security.STARTTLS: 143, Security.TLS: 993}

    security: Annotated[Security, ANY_CASE] = Security.TLS
    username: Annotated[Name, Field(min_length=1)]
    folder: Annotated[Name, Field(min_length=1)] = "INBOX"

    def login(self, mailbox: Mailbox) -> MailServer:
        """Secrets that are left out are the stored ones, as far as `stored_secrets` allows."""
        if self.security == Security.PLAIN and not is_loopback(self.host):
            raise UserError(_("Choose TLS or STARTTLS. Only a mailbox on this machine is read without."), "security")
        stored = stored_secrets(mailbox, typed := self.server(None))
        if oauth := typed.oauth and typed.oauth.with_secrets_of(stored.oauth):
            oauth.check(secrets_may_follow=True)
        password = None if oauth else typed.password or stored.password
        return replace(typed, password=password, oauth=oauth)


def save_mailbox(mailbox: Mailbox, definition: MailboxDefinition) -> list[str]:
    """Returns warnings. An exported file has no secrets, so a missing one is no error."""
    columns = definition.columns(Mailbox) | login_columns(mailbox, definition.login(mailbox)) | {"due_at": clock.now()}
    if any(getattr(mailbox, name) != columns[name] for name in ("host", "port", "username", "folder")):
        columns |= {"uid_validity": 0, "last_uid": 0, "read_at": None, "error": None}
    write_row(mailbox, columns)
    return [f"It has no {name} yet, and cannot be read." for name in missing_secrets(mailbox)]


def login_of(mailbox: Mailbox) -> MailServer:
    return MailServer(mailbox.host, mailbox.port, Security(mailbox.security), mailbox.username, *secrets_of(mailbox))
