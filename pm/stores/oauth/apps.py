"""An app that is registered with Microsoft or Google, and how it asks for an access token."""

import json
import re
from datetime import timedelta
from enum import StrEnum
from typing import Annotated, Any, Self

import jwt
from flask_babel import gettext as _
from pydantic import ConfigDict, Field, StringConstraints, model_validator

from pm import clock
from pm.errors import UserError
from pm.extensions.encryption import decrypt, encrypt
from pm.stores.schema import ANY_CASE, Schema

MICROSOFT_URL = "https://login.microsoftonline.com/{tenant}/oauth2/v2.0/token"
GOOGLE_URL = "https://oauth2.googleapis.com/token"


class Provider(StrEnum):
    MICROSOFT = "microsoft"
    GOOGLE = "google"
    GOOGLE_SERVICE_ACCOUNT = "google_service_account"


NEEDS: dict[str, tuple[str, ...]] = {
    Provider.MICROSOFT: ("tenant", "client_id", "client_secret"),
    Provider.GOOGLE: ("client_id", "client_secret", "refresh_token"),
    Provider.GOOGLE_SERVICE_ACCOUNT: ("service_account_key",),
}
SECRETS = ("client_secret", "refresh_token", "service_account_key")

_Pasted = Annotated[str, StringConstraints(strip_whitespace=True, max_length=10_000)]


class OAuthApp(Schema):
    model_config = ConfigDict(frozen=True)

    provider: Annotated[Provider, ANY_CASE]
    tenant: _Pasted = ""
    client_id: _Pasted = ""
    client_secret: _Pasted = Field("", repr=False)
    refresh_token: _Pasted = Field("", repr=False)
    service_account_key: _Pasted = Field("", repr=False)  # the JSON file's text

    @model_validator(mode="after")
    def _has_only_what_its_provider_needs(self) -> Self:
        if extra := self.model_dump(exclude_defaults=True).keys() - {"provider", *NEEDS[self.provider]}:
            raise ValueError(f"{self.provider} takes no {min(extra)}")
        return self

    @classmethod
    def decrypted(cls, stored: str) -> Self:
        return cls.model_validate_json(decrypt(stored))

    def encrypted(self) -> str:
        return encrypt(self.model_dump_json())

    def without_secrets(self) -> dict[str, Any]:
        return self.model_dump(exclude=set(SECRETS), exclude_defaults=True)

    def with_secrets_of(self, stored: "OAuthApp | None") -> Self:
        """Fills in the secrets that were left out, if it is the same app."""
        if not stored or stored.without_secrets() != self.without_secrets():
            return self
        return self.model_copy(update={name: getattr(self, name) or getattr(stored, name) for name in SECRETS})

    def missing(self) -> list[str]:
        return [name for name in NEEDS[self.provider] if not getattr(self, name)]

    def check(self, secrets_may_follow: bool = False) -> None:
        """Raises a UserError that names the field."""
        for name in self.missing():
            if not (secrets_may_follow and name in SECRETS):
                raise UserError(_("This way of signing in needs this value."), name)
        if self.tenant and not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9.-]{0,252}", self.tenant):
            raise UserError(_("Enter the directory's ID, or its domain, such as example.onmicrosoft.com."), "tenant")
        if self.service_account_key:
            try:
                self._assertion("")
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError, jwt.PyJWTError):
                message = _("Paste the whole JSON file that Google made for the service account's key.")
                raise UserError(message, "service_account_key") from None

    def token_request(self, mailbox: str) -> tuple[str, dict[str, str]]:
        """Returns the address and the form to post there."""
        client = {"client_id": self.client_id, "client_secret": self.client_secret}
        if self.provider == Provider.MICROSOFT:
            grant = {"grant_type": "client_credentials", "scope": "https://outlook.office365.com/.default"}
            return MICROSOFT_URL.format(tenant=self.tenant), client | grant
        if self.provider == Provider.GOOGLE:
            return GOOGLE_URL, client | {"grant_type": "refresh_token", "refresh_token": self.refresh_token}
        grant_type = "urn:ietf:params:oauth:grant-type:jwt-bearer"
        return GOOGLE_URL, {"grant_type": grant_type, "assertion": self._assertion(mailbox)}

    def _assertion(self, mailbox: str) -> str:
        key, now = json.loads(self.service_account_key), clock.now()
        claims = {"iss": key["client_email"], "sub": mailbox, "scope": "https://mail.google.com/", "aud": GOOGLE_URL}
        return jwt.encode(claims | {"iat": now, "exp": now + timedelta(minutes=30)}, key["private_key"], "RS256")
