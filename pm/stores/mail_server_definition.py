"""A mail server's definition, for the admin's form and for a store in the set-up file."""

import ipaddress
import re
from contextlib import suppress
from typing import Annotated, Any, ClassVar

from flask_babel import gettext as _
from pydantic import Field

from pm.errors import UserError
from pm.stores.mail_server import USUAL_PORTS, MailServer, Security, secrets_of
from pm.stores.models import SavedLogin
from pm.stores.oauth.apps import OAuthApp
from pm.stores.schema import ANY_CASE, Name, Schema, Text, checked
from pm.system.hosts import is_loopback


def check_host(text: str) -> str:
    with suppress(ValueError):
        return str(ipaddress.ip_address(text))
    if len(text) > 253 or not re.fullmatch(r"[\w-]{1,63}(\.[\w-]{1,63})*\.?", text, re.ASCII):
        raise UserError(_("Enter only the host's name, such as smtp.example.com."))
    return text.lower()


class MailServerDefinition(Schema):
    usual_ports: ClassVar = USUAL_PORTS

    host: Annotated[Name, checked(check_host)]
    port: Annotated[int, Field(gt=0, lt=2**16)] | None = None
    security: Annotated[Security, ANY_CASE] = Security.STARTTLS
    username: Name = ""
    password: Annotated[Text, Field(max_length=1024, repr=False)] = ""
    oauth: OAuthApp | None = None

    def server(self, store_id: int | None) -> MailServer:
        """Has only the secrets that were given."""
        security = Security(self.security)
        if self.password and not self.username:
            raise UserError(_("Enter the user name that goes with this password."), "username")
        if self.oauth and self.password:
            raise UserError("Give either a password or oauth.", "password")
        if self.oauth and not self.username:
            raise UserError(_("Enter the mailbox's address as the user name."), "username")
        if self.oauth and security == Security.PLAIN and not is_loopback(self.host):
            raise UserError(_("OAuth 2 needs STARTTLS or TLS."), "security")
        login = self.username or None, self.password or None, self.oauth
        return MailServer(self.host, self.port or self.usual_ports[security], security, *login, store_id)

    @classmethod
    def describe(cls, saved: SavedLogin) -> dict[str, Any]:
        """Without its secrets."""
        oauth = secrets_of(saved).oauth
        return cls.values_of(saved) | {"oauth": oauth and oauth.without_secrets()}
