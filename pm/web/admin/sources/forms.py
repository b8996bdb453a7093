import re
from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any

import wtforms
from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from wtforms import FieldList, FormField, PasswordField, RadioField, SelectField, StringField, URLField, ValidationError

from pm.stores import fields, sources
from pm.stores.lookup import sources_by_code, stores_by_id
from pm.stores.models import Source, SourceKind
from pm.web.forms import FilterForm, Form, at_most, checked, required
from pm.web.names import store_choices

KINDS: dict[str, Any] = {
    SourceKind.MAGENTO: _l("Magento, Adobe Commerce or Mage-OS"),
    SourceKind.SHOPIFY: _l("Shopify"),
    SourceKind.WOOCOMMERCE: _l("WooCommerce"),
    SourceKind.API: _l("Any other shop, through the API"),
}
OUTCOMES = {
    "stored": _l("Stored"),
    "stale": _l("Outdated"),
    "waiting": _l("Came before its order"),
    "ignored": _l("Ignored"),
    "erased": _l("Erased"),
    "test": _l("Test received"),
    "unreadable": _l("Unreadable"),
    "discarded": _l("Discarded"),
    "refused": _l("Refused"),
}


def _code_of(store_id: str) -> str:
    return stores_by_id()[int(store_id)].code


def _entries(text: str | None) -> list[str]:
    return re.findall(r"[^,\s][^,]*", text or "")


def _listing(check: Callable[[object], list[str]]) -> Callable[[Any, Any], None]:
    return checked(lambda text: ", ".join(check(_entries(text))))


class SourceForm(Form):
    name = StringField(_l("Name"), [required(_l("Enter a name.")), at_most(255)])
    store = SelectField(
        _l("Store"), choices=store_choices, description=_l("Orders go to this store, unless they name another.")
    )

    def values(self) -> dict[str, Any]:
        """For the source's definition."""
        return {"name": self.name.data, "store": _code_of(self.store.data)}


class NewSourceForm(SourceForm):
    kind = RadioField(_l("Platform"), [required(_l("Choose your shop's platform."))], choices=KINDS)
    code = StringField(
        _l("Code"),
        [required(_l("Enter a code.")), checked(fields.check_code)],
        description=_l("Part of the address that the shop calls, so it cannot be changed later."),
    )

    def values(self) -> dict[str, Any]:
        return super().values() | {"kind": self.kind.data, "code": self.code.data}

    def validate_code(self, field: StringField) -> None:
        if field.data in sources_by_code():
            raise ValidationError(_("Another source has this code. Choose a different one."))
        checked(lambda code: fields.check_case(code, sources_by_code()))(self, field)


class _Mapped(wtforms.Form):
    theirs = StringField(_l("In the shop"), [at_most(255)])
    ours = SelectField(_l("Store here"), choices=lambda: {"": _("Not mapped")} | store_choices(), default="")

    def validate_theirs(self, field: StringField) -> None:
        if self.ours.data and not (field.data or "").strip():
            raise ValidationError(_("Enter what the shop calls this store."))


class SettingsForm(SourceForm):
    store_map = FieldList(FormField(_Mapped))
    admin_url = URLField(_l("Address of the shop's admin"), [at_most(2000), checked(fields.check_url)])
    shipped_statuses = StringField(
        _l("Statuses that mean shipped"),
        [at_most(2000), _listing(sources.check_statuses)],
        description=_l(
            "Enter the status codes, with commas between them. Include every status that an order can have "
            "after it is shipped."
        ),
    )
    hidden_keys = StringField(
        _l("Hidden keys to keep"),
        [at_most(2000), _listing(sources.check_keys)],
        description=_l(
            "Plugins keep lots and serial numbers under hidden keys, such as _serial_number. Those that you enter, "
            "with commas between them, become attributes of the orders and lines that arrive from now on."
        ),
    )

    @classmethod
    def showing(cls, source: Source, named_stores: Iterable[str] = (), **kwargs: Any) -> "SettingsForm":
        """The filled form, with a row for each store that is mapped or that orders have named, and an empty one."""
        names = [*sorted({*source.store_map, *named_stores}), ""]
        stored = {
            "name": source.name,
            "store": source.store_id,
            "admin_url": source.admin_url,
            "store_map": [{"theirs": name, "ours": source.store_map.get(name, "")} for name in names],
            "shipped_statuses": ", ".join(sources.shipped_statuses(source)),
            "hidden_keys": ", ".join(sources.hidden_keys(source)),
        }
        return cls(data=stored, **kwargs)

    def stored_digests(self) -> list[str]:
        # A row without a store is only an offer, and a new order can add one.
        self.store_map.object_data = [row for row in self.store_map.object_data if row["ours"]]
        return super().stored_digests()

    def values_for(self, source: Source) -> dict[str, Any]:
        mapped = {row["theirs"].strip(): _code_of(row["ours"]) for row in self.data["store_map"] if row["ours"]}
        values = self.values() | {"admin_url": self.admin_url.data or None, "store_map": mapped}
        options = {"shipped_statuses": _entries(self.shipped_statuses.data)}
        if keys := _entries(self.hidden_keys.data):
            options["hidden_keys"] = keys
        return values | {"options": options} if source.kind == SourceKind.WOOCOMMERCE else values


class AccessForm(Form):
    api_url = URLField(
        _l("Shop's address"), [required(_l("Enter the shop's address.")), at_most(2000), checked(fields.check_url)]
    )
    same_shop = RadioField(
        _l("Is the new address the same shop?"),
        [wtforms.validators.Optional()],
        choices={
            "yes": _l("Yes, the shop has moved. Its orders keep their ids."),
            "no": _l("No, it is another shop. The orders so far are kept apart, and the notifications are deleted."),
        },
    )
    consumer_key = PasswordField(_l("Consumer key"), [at_most(1024)])
    consumer_secret = PasswordField(_l("Consumer secret"), [at_most(1024)])
    client_id = PasswordField(_l("Client ID"), [at_most(1024)])
    client_secret = PasswordField(_l("Client secret"), [at_most(1024)])
    access_token = PasswordField(_l("Access token"), [at_most(1024)])
    access_token_secret = PasswordField(_l("Access token secret"), [at_most(1024)])

    def is_same_shop(self) -> bool | None:
        return {"yes": True, "no": False}.get(self.same_shop.data)

    def credential_fields(self, source: Source) -> list[Any]:
        return [self[name] for name in dict.fromkeys(chain(*sources.CREDENTIALS[source.kind]))]

    def credentials(self, source: Source) -> dict[str, str]:
        return {field.name: text for field in self.credential_fields(source) if (text := field.data.strip())}


class SecretForm(Form):
    secret = PasswordField(_l("Shopify's secret"), [required(_l("Paste the secret.")), at_most(1024)])


class NotificationFilters(FilterForm):
    outcome = SelectField(_l("Outcome"), choices={"": _l("Any"), **OUTCOMES}, default="")
