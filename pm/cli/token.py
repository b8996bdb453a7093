import click

from pm.accounts.actions import role_named
from pm.accounts.tokens import add_token, find_token, revoke_token, tokens
from pm.errors import UserError
from pm.text import storable


@click.group()
def token() -> None:
    """Add, list and revoke tokens for the management API."""


@token.command()
@click.argument("name")
@click.option("--role", "role_name", metavar="NAME", required=True, help="Such as admin, editor or support.")
def add(name: str, role_name: str) -> None:
    """Print a new token with this role's permissions. It cannot be shown again."""
    click.echo(add_token(name, role_named(role_name)))


@token.command("list")
def list_tokens() -> None:
    """Print each token's name, role and last use, separated by tabs."""
    for each in tokens():
        used = each.used_at.isoformat(timespec="minutes") if each.used_at else "never used"
        click.echo(f"{each.name}\t{each.role.name}\t{used}")


@token.command()
@click.argument("name")
def revoke(name: str) -> None:
    """End a token at once."""
    if not (found := find_token(name)):
        raise UserError(f"There is no token {storable(name)}. See `pm token list`.")
    revoke_token(found)
    click.echo(f"Revoked {name}.")
