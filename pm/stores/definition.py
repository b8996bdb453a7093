"""A store's definition, and the one function that saves it."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from pm.errors import UserError, blaming
from pm.extensions.database import db
from pm.pictures.library import check_picture
from pm.stores import fields
from pm.stores.mail_server import missing_secrets, remove_own_server, save_mail_server, saved_server
from pm.stores.mail_server_definition import MailServerDefinition
from pm.stores.models import Font, Store
from pm.stores.schema import ANY_CASE, Definition, LocaleName, Name, Text, Url, checked, write_row
from pm.stores.settings import DEFINITIONS, as_text, check_setting, write_setting, written_settings


def _check_single_value(value: Any) -> Any:
    if isinstance(value, bool | int | str):
        return value
    raise UserError("Give one text, one number, true or false.")


def _join_patterns(values: Any) -> Any:
    """Patterns may be given as a list, as a rule's SKUs may."""
    if isinstance(values, dict) and isinstance(domains := values.get("marketplace_domains"), list):
        return values | {"marketplace_domains": ", ".join(map(str, domains)) or "none"}
    return values


def _false_as_none(value: Any) -> Any:
    """TOML has no null."""
    return None if value is False else value


def _by_locale(footers: dict[str, str]) -> dict[str, str] | None:
    by_locale = {fields.check_locale(locale): text for locale, text in footers.items()}
    if len(by_locale) < len(footers):
        raise UserError("Give each language only one footer.")
    return {locale: text for locale, text in by_locale.items() if text.strip()} or None


MAX_FOOTER_LENGTH, MAX_FOOTERS = 10_000, 50
Colour = Annotated[str, checked(fields.check_colour)]
Footer = Annotated[Text, Field(max_length=MAX_FOOTER_LENGTH)]
SettingValues = Annotated[dict[str, Annotated[Any, checked(_check_single_value)]], BeforeValidator(_join_patterns)]


class StoreDefinition(Definition):
    name: Name = ""
    locale: LocaleName = "en_US"
    currency: Annotated[str, checked(fields.check_currency)] = "USD"
    timezone: Annotated[str, checked(fields.check_timezone)] = "UTC"
    url: Url | None = None
    logo: Text | None = None
    logo_url: Url | None = None
    colour: Colour | None = None
    background: Colour | None = None
    header_colour: Colour | None = None
    header_align: Annotated[Literal["start", "center"], ANY_CASE] | None = None
    font: Annotated[Font, ANY_CASE] | None = None
    footer: Footer | None = None
    footers: Annotated[dict[str, Footer], Field(max_length=MAX_FOOTERS), checked(_by_locale)] | None = None
    settings: SettingValues = {}  # those that are left out keep their value
    mail_server: Annotated[MailServerDefinition | None, BeforeValidator(_false_as_none)] = None  # left out, it stays


def save_store(store: Store, definition: StoreDefinition) -> list[str]:
    """Returns warnings."""
    if definition.logo:
        check_picture(definition.logo, "logo")
    write_row(store, definition.columns(Store))
    db.session.flush()
    save_settings(definition.settings, store)
    if definition.mail_server:
        return _save_own_server(store, definition.mail_server)
    if "mail_server" in definition.model_fields_set:
        remove_own_server(store.id)
    return []


def describe_store(store: Store) -> dict[str, Any]:
    server = saved_server(store.id)
    own = {
        "settings": describe_settings(store) or None,
        "mail_server": server and MailServerDefinition.describe(server),
    }
    return StoreDefinition.values_of(store) | own


def save_settings(values: Mapping[str, Any], store: Store | None = None) -> None:
    for key, value in values.items():
        with blaming(f"settings.{key}"):
            check_setting(key, as_text(value), store)
            write_setting(key, as_text(value), store)


def describe_settings(store: Store | None = None) -> dict[str, Any]:
    return {key: DEFINITIONS[key].read(text) for key, text in written_settings(store).items()}


def _save_own_server(store: Store, definition: MailServerDefinition) -> list[str]:
    """An exported file has no secrets, so a missing one is only a warning."""
    try:
        server = definition.server(store.id)
        if server.oauth:
            server.oauth.check(secrets_may_follow=True)
    except UserError as error:
        table = "mail_server" if error.field in MailServerDefinition.model_fields else "mail_server.oauth"
        raise UserError(str(error), f"{table}.{error.field}") from None
    missing = missing_secrets(save_mail_server(server))
    return [f"Its mail server has no {name} yet, and cannot sign in." for name in missing]
