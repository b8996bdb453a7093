"""Changes to users and roles. None of them may leave the admin without someone who can manage users."""

from collections.abc import Collection

from flask_babel import gettext as _
from sqlalchemy import select

from pm.accounts.models import Permission, Role, User
from pm.accounts.passwords import hash_password
from pm.accounts.sign_in import end_sessions, find_user, forget_tries
from pm.addresses import address_key, is_valid
from pm.errors import UserError
from pm.extensions.database import db, lock
from pm.text import one_line, storable

MAX_ROLE_NAME = 64


def roles() -> list[Role]:
    return list(db.session.scalars(select(Role).order_by(Role.name)))


def role_named(name: str) -> Role:
    if role := next((role for role in roles() if role.name == name), None):
        return role
    names = ", ".join(role.name for role in roles())
    raise UserError(_("There is no role %(name)s. Use one of: %(names)s.", name=storable(name), names=names), "role")


def add_user(email: str, password: str, role: Role) -> User:
    user = User(email=_free_address(email), password_hash=hash_password(password), role=role)
    db.session.add(user)
    db.session.flush()
    return user


def change_user(user: User, email: str, role: Role, active: bool) -> None:
    user.email, user.role, user.active = _free_address(email, user), role, active
    if not active:
        end_sessions(user)  # or they would come back with the user
    _require_an_admin()


def set_password(user: User, password: str) -> None:
    user.password_hash = hash_password(password)
    end_sessions(user)
    forget_tries(user.email)


def delete_user(user: User) -> None:
    db.session.delete(user)
    _require_an_admin()


def save_role(role: Role, name: str, permissions: Collection[str]) -> None:
    if not 0 < len(name := one_line(name)) <= MAX_ROLE_NAME:
        raise UserError(_("Enter a name of up to %(most)s characters.", most=MAX_ROLE_NAME), "name")
    if any(other is not role and other.name.casefold() == name.casefold() for other in roles()):
        raise UserError(_("Another role has this name. Choose a different one."), "name")
    role.name, role.permissions = name, [each.value for each in Permission if each in permissions]
    db.session.add(role)
    _require_an_admin()


def delete_role(role: Role) -> None:
    if db.session.scalar(select(User.id).filter_by(role_id=role.id).limit(1)):
        raise UserError(_("Give this role's users another role first."))
    db.session.delete(role)
    db.session.flush()


def _free_address(email: str, owner: User | None = None) -> str:
    if not is_valid(email := address_key(email)):
        raise UserError(_("Enter an email address, such as ann@example.com."), "email")
    if find_user(email) not in (None, owner):
        raise UserError(_("%(email)s is a user already. Enter another address.", email=email), "email")
    return email


def _require_an_admin() -> None:
    db.session.flush()
    # Of two admins who demote each other at once, the second waits here and then sees the first's change.
    lock(["users"])
    granted = db.session.scalars(select(Role.permissions).join(User).where(User.active))
    if not any(Permission.USERS in permissions for permissions in granted):
        raise UserError(_("Nobody would be left to manage users. Make someone else an admin first."))
