"""A store's definition, and the one function that saves it."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from pm.errors import UserError
from pm.extensions.database import db
from pm.stores import fields
from pm.stores.models import Store
from pm.stores.schema import Definition, LocaleName, Name, Text, Url, checked, write_row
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


SettingValues = Annotated[dict[str, Annotated[Any, checked(_check_single_value)]], BeforeValidator(_join_patterns)]


class StoreDefinition(Definition):
    name: Name = ""
    locale: LocaleName = "en_US"
    currency: Annotated[str, checked(fields.check_currency)] = "USD"
    timezone: Annotated[str, checked(fields.check_timezone)] = "UTC"
    url: Url | None = None
    logo_url: Url | None = None
    colour: Annotated[str, checked(fields.check_colour)] | None = None
    footer: Annotated[Text, Field(max_length=10_000)] | None = None
    settings: SettingValues = {}  # those that are left out keep their value


def save_store(store: Store, definition: StoreDefinition) -> None:
    write_row(store, definition.columns(Store))
    db.session.flush()
    save_settings(definition.settings, store)


def describe_store(store: Store) -> dict[str, Any]:
    return StoreDefinition.values_of(store) | {"settings": describe_settings(store) or None}


def save_settings(values: Mapping[str, Any], store: Store | None = None) -> None:
    for key, value in values.items():
        try:
            check_setting(key, as_text(value), store)
            write_setting(key, as_text(value), store)
        except UserError as error:
            raise UserError(str(error), f"settings.{key}") from None


def describe_settings(store: Store | None = None) -> dict[str, Any]:
    return {key: DEFINITIONS[key].read(text) for key, text in written_settings(store).items()}
