import sys

import click
from sqlalchemy import select

from pm.accounts.actions import add_user, reset_user, role_named
from pm.accounts.models import User
from pm.accounts.sign_in import find_user
from pm.errors import UserError
from pm.extensions.database import db

password_option = click.option("--password-stdin", is_flag=True, help="Read the password from standard input.")


@click.group()
def user() -> None:
    """Add, list and reset the admin's users."""


@user.command()
@click.argument("email")
@click.option("--role", "role_name", metavar="NAME", required=True, help="Such as admin, editor, support or ops.")
@password_option
def add(email: str, role_name: str, password_stdin: bool) -> None:
    """Add a user."""
    password = _read_password(password_stdin)
    added = add_user(email, password, role_named(role_name))
    click.echo(f"Added {added.email} as {role_name}.")


@user.command("list")
def list_users() -> None:
    """Print each user's address, role and state, separated by tabs."""
    for each in db.session.scalars(select(User).order_by(User.email)):
        click.echo(f"{each.email}\t{each.role.name}\t{'active' if each.active else 'disabled'}")


@user.command()
@click.argument("email")
@password_option
def reset(email: str, password_stdin: bool) -> None:
    """Set a user's password, clear their second factor and single sign-on, sign them out, and unblock them."""
    password = _read_password(password_stdin)
    if not (found := find_user(email)):
        raise UserError(f"There is no user {email}. See `pm user list`.")
    had_two_factor, was_linked = found.has_two_factor, found.sso_subject is not None
    reset_user(found, password)
    click.echo(f"Set a new password for {found.email}.")
    if had_two_factor:
        click.echo("Two-factor sign-in is off, until they set it up again.", err=True)
    if was_linked:
        click.echo("Their link for single sign-on is removed.", err=True)
    if not found.active:
        click.echo("This user is disabled. An admin can enable them on the Users page.", err=True)


def _read_password(from_stdin: bool) -> str:
    if from_stdin:
        return sys.stdin.readline().rstrip("\r\n")
    return str(click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
