import click

from pm.cli._output import warn
from pm.errors import UserError
from pm.stores.actions import save_settings
from pm.stores.lookup import store_named
from pm.stores.settings import as_text, definition_of, settings

_store_option = click.option(
    "--store", "code", metavar="CODE", help="The store. Leave it out for the value for all stores."
)


@click.group()
def config() -> None:
    """Read and change settings."""


@config.command()
@click.argument("key")
@_store_option
def get(key: str, code: str | None) -> None:
    """Print the value that a setting has now."""
    definition_of(key)
    click.echo(as_text(getattr(settings(store_named(code).id if code else None), key)))


@config.command("set", context_settings={"ignore_unknown_options": True})  # so that -1 is a value
@click.argument("key")
@click.argument("value")
@_store_option
def set_value(key: str, value: str, code: str | None) -> None:
    """Change a setting. An empty value resets it to the inherited one."""
    store = store_named(code) if code else None
    definition = definition_of(key, store)
    try:
        save_settings({key: value}, store, clamp=True)
    except UserError as error:
        raise UserError(f"{key} was not changed. {error}") from None
    if definition.limits and value.strip() and definition.parse(value) != (clamped := definition.read(value)):
        least, most = definition.limits
        warn(f"{key} ranges from {least} to {most}, so {value} is clamped to {clamped}.")
