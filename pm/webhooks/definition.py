"""A webhook's definition, for the admin's form and the set-up file."""

from typing import Annotated

import httpx
from flask_babel import gettext as _
from pydantic import Field

from pm.errors import UserError
from pm.extensions.encryption import encrypt, readable
from pm.stores.schema import ANY_CASE, Definition, Text, Url, checked, write_row
from pm.webhooks.models import Webhook, WebhookEvent
from pm.webhooks.signing import check_secret, new_secret


def _check_postable(url: str) -> str:
    try:
        httpx.URL(url).raw_host.decode().encode("idna")  # as the resolver will
    except (httpx.InvalidURL, UnicodeError):
        raise UserError(_("Check the host name in this address.")) from None
    return url


class WebhookDefinition(Definition):
    url: Annotated[Url, checked(_check_postable)]
    secret: Annotated[Text, checked(check_secret)] | None = None
    events: Annotated[list[Annotated[WebhookEvent, ANY_CASE]], Field(min_length=1)]
    active: bool = True


def save_webhook(webhook: Webhook, definition: WebhookDefinition) -> str | None:
    """Returns the secret if it had to make one. A stored secret does not follow to another host."""
    columns = definition.columns(Webhook) | {"events": [e.value for e in WebhookEvent if e in definition.events]}
    keeps_host = webhook.id and httpx.URL(webhook.url).netloc == httpx.URL(definition.url).netloc
    made = None if definition.secret or keeps_host else new_secret()
    # Encrypting the same secret again would show as a change in the audit trail.
    if (secret := definition.secret or made) and secret != readable(webhook.encrypted_secret):
        columns["encrypted_secret"] = encrypt(secret)
    if any(getattr(webhook, name) != value for name, value in columns.items()):
        write_row(webhook, columns | {"error": None})
    return made
