"""Actions on users and roles. Each commits, and none may leave the admin without someone who can manage users."""

from collections.abc import Collection

from flask_babel import gettext as _
from sqlalchemy import ColumnElement, select

from pm.accounts import audit, two_factor
from pm.accounts.first_admin import has_users
from pm.accounts.models import Permission, Role, User
from pm.accounts.password_resets import cancel_link, owner_of_link
from pm.accounts.passwords import check_length, hash_password
from pm.accounts.sessions import close_session, end_sessions
from pm.accounts.sign_in import confirm_password, find_user, forget_tries
from pm.accounts.tokens import tokens
from pm.addresses import address_key, is_valid
from pm.errors import UserError
from pm.extensions.database import db, lock
from pm.text import one_line, storable, translatable

MAX_ROLE_NAME = 64


def roles() -> list[Role]:
    return list(db.session.scalars(select(Role).order_by(Role.name)))


def role_named(name: str) -> Role:
    if role := next((role for role in roles() if role.name == name), None):
        return role
    names = ", ".join(role.name for role in roles())
    raise UserError(_("There is no role %(name)s. Use one of: %(names)s.", name=storable(name), names=names), "role")


def add_user(email: str, password: str, role: Role, timezone: str = "UTC") -> User:
    user = User(email=_free_address(email), password_hash=hash_password(password), role=role, timezone=timezone)
    db.session.add(user)
    db.session.commit()
    return user


def add_first_admin(email: str, password: str, timezone: str = "UTC") -> User:
    audit.act_as(address_key(email))
    lock(["users"])  # the link works once, even if it is used twice at the same moment
    if has_users():
        raise UserError(_("This link has already been used. Sign in instead."))
    return add_user(email, password, role_named("admin"), timezone)


def change_user(user: User, email: str, role: Role, active: bool, password: str = "") -> None:
    if (email := _free_address(email, user)) != user.email or not active:
        cancel_link(user)
    user.email, user.role, user.active = email, role, active
    if not active:
        end_sessions(user)  # or they would come back with the user
    if password:
        db.session.flush()  # so that the new password gets an audit entry of its own
        _replace_password(user, password)
    _commit_if_an_admin_is_left()


def reset_user(user: User, password: str) -> None:
    """Leaves the new password as the only way in."""
    _reset_password(user, password)
    two_factor.clear(user)
    db.session.commit()


def reset_password_by_link(token: str, password: str, code: str, client: str) -> None:
    """A user with a second factor needs its code too, so whoever only has the link cannot even lock them out."""
    check_length(password)  # before a code is used up
    if (user := owner_of_link(token)) and user.has_two_factor:
        two_factor.use_code(user, code, client)
    lock(["password resets"])  # the link works once, even if it is used twice at the same moment
    if not (user := owner_of_link(token)):
        raise UserError(_("This link has expired, or was used before. Ask for a new one."))
    audit.act_as(user.email)
    audit.record(translatable("used a password link"), "users", user.email)
    _reset_password(user, password)
    db.session.commit()


def change_own_password(user: User, current: str, password: str, client: str) -> None:
    confirm_password(user, current, client)
    _replace_password(user, password)
    db.session.commit()


def save_profile(user: User, locale: str | None, timezone: str) -> None:
    user.locale, user.timezone = locale, timezone
    db.session.commit()


def sign_in(user: User, client: str | None, replaces: Collection[str]) -> None:
    """`replaces` are the tokens of the sessions that this browser had."""
    for token in replaces:
        close_session(token)
    audit.act_as(user.email)
    audit.record(translatable("signed in"), "users", user.email, client=client)
    db.session.commit()


def sign_out(user: User, token: str) -> None:
    close_session(token)
    audit.record(translatable("signed out"), "users", user.email)
    db.session.commit()


def delete_user(user: User, dry_run: bool = False) -> None:
    if dry_run:
        _require_an_admin(User.id != user.id)
        return
    db.session.delete(user)
    _commit_if_an_admin_is_left()


def save_role(role: Role, name: str, permissions: Collection[str], requires_two_factor: bool = False) -> None:
    if not 0 < len(name := one_line(name)) <= MAX_ROLE_NAME:
        raise UserError(_("Enter a name of up to %(most)s characters.", most=MAX_ROLE_NAME), "name")
    if any(other is not role and other.name.casefold() == name.casefold() for other in roles()):
        raise UserError(_("Another role has this name. Choose a different one."), "name")
    if Permission.MANAGE_DELETE in permissions and Permission.MANAGE not in permissions:
        raise UserError(_("To let this role delete rules, let it edit them too."), "permissions")
    role.name, role.permissions = name, [each.value for each in Permission if each in permissions]
    role.requires_two_factor = requires_two_factor
    db.session.add(role)
    _commit_if_an_admin_is_left()


def delete_role(role: Role) -> None:
    if db.session.scalar(select(User.id).filter_by(role_id=role.id).limit(1)):
        raise UserError(_("Give this role's users another role first."))
    if names := ", ".join(token.name for token in tokens() if token.role_id == role.id):
        raise UserError(_("Revoke this role's API tokens first: %(names)s.", names=names))
    db.session.delete(role)
    db.session.commit()


def record_export(kind: str, subject: str = "", **details: object) -> None:
    audit.record(translatable("exported"), kind, subject, **details)
    db.session.commit()


def record_job_change(action: str, subject: str) -> None:
    """For what a user has done in rq-dashboard."""
    audit.record(action, "jobs", subject)
    db.session.commit()


def _reset_password(user: User, password: str) -> None:
    _replace_password(user, password)
    user.sso_issuer = user.sso_subject = None  # whoever knew the old password could have linked their own account


def _replace_password(user: User, password: str) -> None:
    user.password_hash = hash_password(password)
    end_sessions(user)
    cancel_link(user)
    forget_tries(user.email)


def _free_address(email: str, owner: User | None = None) -> str:
    if not is_valid(email := address_key(email)):
        raise UserError(_("Enter an email address, such as ann@example.com."), "email")
    if find_user(email) not in (None, owner):
        raise UserError(_("%(email)s is a user already. Enter another address.", email=email), "email")
    return email


def _commit_if_an_admin_is_left() -> None:
    db.session.flush()
    # Of two admins who demote each other at once, the second waits here and then sees the first's change.
    lock(["users"])
    _require_an_admin()
    db.session.commit()


def _require_an_admin(*among: ColumnElement[bool]) -> None:
    granted = db.session.scalars(select(Role.permissions).join(User).where(User.active, *among))
    if not any(Permission.USERS in permissions for permissions in granted):
        raise UserError(_("Nobody would be left to manage users. Make someone else an admin first."))
