"""Puts an audit entry into words."""

from collections.abc import Iterator
from difflib import unified_diff
from itertools import islice
from typing import Any, NamedTuple

from babel.dates import get_day_names
from flask_babel import get_locale, ngettext
from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l

from pm.accounts.models import AuditEntry
from pm.rules.hours import WEEKDAYS
from pm.rules.models import ONCE
from pm.stores.lookup import stores_by_id
from pm.web.admin.rules.form import RuleForm
from pm.web.localisation import NOTHING

_MAX_LINES_TO_COMPARE = 2_000  # comparing takes quadratic time

_ACTORS = {"command line": _l("command line"), "system": _l("system")}
_KINDS = {
    "attachments": _l("Attachment"),
    "blocks": _l("Block"),
    "buyers": _l("Buyer"),
    "database": _l("Database"),
    "delivery_reports": _l("Delivery reports"),
    "documents": _l("Document"),
    "emails": _l("Email"),
    "jobs": _l("Job"),
    "loads": _l("Past orders"),
    "mail_server": _l("Mail server"),
    "mailboxes": _l("Bounce mailbox"),
    "mailings": _l("Mailing"),
    "orders": _l("Order"),
    "pictures": _l("Picture"),
    "products": _l("Products"),
    "proofs": _l("Proof"),
    "recalls": _l("Recall"),
    "revisions": _l("Revision"),
    "roles": _l("Role"),
    "rules": _l("Rule"),
    "serials": _l("Lots and serial numbers"),
    "settings": _l("Setting"),
    "sign_in_providers": _l("Single sign-on"),
    "sources": _l("Source"),
    "stores": _l("Store"),
    "suppressions": _l("Suppression"),
    "templates": _l("Template"),
    "tokens": _l("API token"),
    "users": _l("User"),
    "webhooks": _l("Webhook"),
}
FIELDS = RuleForm.column_labels() | {
    "active": _l("Active"),
    "admin_url": _l("Address of the shop's admin"),
    "api_url": _l("Shop's address"),
    "background": _l("Background"),
    "block_id": _l("Block"),
    "body": _l("Body"),
    "choice": _l("Answer"),
    "client": _l("IP address"),
    "client_id": _l("Client ID"),
    "code": _l("Code"),
    "colour": _l("Colour"),
    "content_type": _l("File type"),
    "count": _l("Count"),
    "currency": _l("Currency"),
    "current": _l("Current"),
    "delay_minutes": _l("Delay in minutes"),
    "delivery": _l("Notification"),
    "document": _l("Document"),
    "document_id": _l("Document"),
    "document_kinds": _l("Kinds of document"),
    "email": _l("Email address"),
    "encrypted_credentials": _l("Credentials"),
    "encrypted_embed_secret": _l("Success page's secret"),
    "encrypted_oauth": "OAuth 2",
    "encrypted_package_secret": _l("Connection code"),
    "encrypted_password": _l("Password"),
    "encrypted_previous_secret": _l("Previous secret"),
    "encrypted_secret": _l("Secret"),
    "events": _l("Events"),
    "encrypted_totp_secret": _l("Two-factor sign-in"),
    "file_name": _l("File name"),
    "filter": _l("Filter"),
    "folder": _l("Folder"),
    "font": _l("Font"),
    "footer": _l("Footer"),
    "footers": _l("Footers by language"),
    "header_align": _l("Header and footer"),
    "header_colour": _l("Header's colour"),
    "height": _l("Height"),
    "host": _l("Host"),
    "hours": _l("Sending hours"),
    "in_doubt": _l("May have been delivered"),
    "issuer": _l("Issuer"),
    "key": _l("Setting"),
    "kind": _l("Kind"),
    "locale": _l("Language"),
    "logo": _l("Logo"),
    "logo_url": _l("Logo's address"),
    "month": _l("Month"),
    "markdown": _l("Markdown"),
    "name": _l("Name"),
    "notice": _l("Recall notice"),
    "number": _l("Revision"),
    "options": _l("Options"),
    "order": _l("Order"),
    "original_ran_until": _l("The original ran until"),
    "outdated": _l("Only buyers who had an older revision of a document"),
    "password_hash": _l("Password"),
    "permissions": _l("Permissions"),
    "port": _l("Port"),
    "previous_secret_until": _l("Previous secret works until"),
    "repeat_days": _l("How often one buyer gets it"),
    "requires_two_factor": _l("Requires two-factor sign-in"),
    "role_id": _l("Role"),
    "rule_id": _l("Rule"),
    "secret_hash": _l("Secret"),
    "sections": _l("Sections"),
    "security": _l("Encryption"),
    "send_at": _l("Send at"),
    "sha256": "SHA-256",
    "hidden_keys": _l("Hidden keys to keep"),
    "shipped_statuses": _l("Statuses that mean shipped"),
    "since": _l("First day of orders"),
    "size": _l("Size"),
    "skus": _l("SKU patterns"),
    "source": _l("Source"),
    "sso_issuer": _l("Issuer"),
    "sso_subject": _l("Account at the provider"),
    "store_id": _l("Store"),
    "store_map": _l("Stores"),
    "subject": _l("Subject"),
    "template_id": _l("Template"),
    "timezone": _l("Time zone"),
    "title": _l("Title"),
    "until": _l("Last day of orders"),
    "url": _l("Address"),
    "username": _l("User name"),
    "version": _l("Version"),
    "value": _l("Value"),
    "variants": _l("Variants"),
    "width": _l("Width"),
    "with_unknown_lots": _l("Also for buyers whose lot or serial number is unknown"),
}


class Detail(NamedTuple):
    label: str
    old: str | None  # None where there is one value and no change
    new: str

    def lines(self) -> Iterator[tuple[str, str]]:
        """Marks each line `-` if removed or `+` if added. A long text is cut to the changes and their context."""
        if self.old is None:
            yield " ", self.new
            return
        old, new = ([] if text == NOTHING else text.splitlines() for text in (self.old, self.new))
        if max(len(old), len(new)) > _MAX_LINES_TO_COMPARE:
            kept = set(old) & set(new)
            yield from ((sign, line) for sign, text in (("-", old), ("+", new)) for line in text if line not in kept)
            return
        for line in islice(unified_diff(old, new, n=2), 3, None):  # past its headers
            yield (" ", "…") if line.startswith("@@") else (line[0], line[1:])


def actor_name(actor: str) -> str:
    return str(_ACTORS.get(actor, actor))


def kind_name(kind: str) -> str:
    return str(_KINDS.get(kind, _spelled_out(kind)))


def details_of(entry: AuditEntry) -> list[Detail]:
    details = (_detail(entry.action, name, value) for name, value in entry.details.items())
    return [detail for detail in details if detail.old is not None or detail.new != NOTHING]


def _detail(action: str, name: str, value: Any) -> Detail:
    label = str(FIELDS.get(name, _spelled_out(name)))
    match action, value:
        case ("created", [_, only]) | ("deleted", [only, _]):
            return Detail(label, None, as_text(name, only))
        case "changed", [old, new]:
            return Detail(label, None if old == new else as_text(name, old), as_text(name, new))
    return Detail(label, None, as_text(name, value))


def as_text(name: str, value: Any) -> str:
    if name == "repeat_days":
        return _repeat(value)
    match value:
        case bool():
            return str(_("Yes") if value else _("No"))
        case None | "" | []:
            return NOTHING
        case int() if name in ("store_id", "store_ids") and value in stores_by_id():
            return stores_by_id()[value].code
        case list():
            return ("\n" if isinstance(value[0], dict) else ", ").join(as_text(name, each) for each in value)
        case {"days": days, "from": opens, "to": closes} if name == "hours":
            names = get_day_names("abbreviated", locale=get_locale())
            return f"{opens}–{closes}, {' '.join(names[WEEKDAYS.index(day)] for day in days)}"
        case dict() if name == "store_map":
            return "\n".join(f"{theirs}: {as_text('store_id', ours)}" for theirs, ours in value.items()) or NOTHING
        case dict():
            return "\n".join(f"{FIELDS.get(key, key)}: {as_text(key, each)}" for key, each in value.items()) or NOTHING
    return str(value)


def _repeat(days: int | None) -> str:
    if days is None:
        return str(_("For every order"))
    return str(_("Only once") if days == ONCE else ngettext("Once in %(num)d day", "Once in %(num)d days", days))


def _spelled_out(name: str) -> str:
    return name.replace("_", " ").capitalize()
