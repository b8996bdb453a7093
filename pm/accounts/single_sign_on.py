"""The sign-in provider, and users' links to it. Only issuer and subject find a user: an address proves nothing."""

from flask_babel import gettext as _
from sqlalchemy import select

from pm.accounts import oidc
from pm.accounts.models import SignInProvider, User
from pm.errors import UserError, blaming
from pm.extensions.database import db, lock
from pm.extensions.encryption import encrypt


def sign_in_provider() -> SignInProvider | None:
    return db.session.scalar(select(SignInProvider))


def save_provider(name: str, issuer: str, client_id: str, secret: str) -> None:
    """An empty secret keeps the stored one, but only for the same issuer and client."""
    issuer = issuer.removesuffix("/.well-known/openid-configuration")
    with blaming("issuer"):
        if not oidc.is_safe_address(issuer):
            raise UserError(_("Enter an address that starts with https://."))
        issuer = oidc.discover(issuer).issuer  # as its ID tokens spell it
    lock(["sign-in provider"])
    provider = sign_in_provider() or SignInProvider()
    if secret := secret.strip():
        provider.encrypted_secret = encrypt(secret)
    elif (provider.issuer, provider.client_id) != (issuer, client_id):
        raise UserError(_("Enter the secret for this issuer and client."), "secret")
    provider.name, provider.issuer, provider.client_id = name, issuer, client_id
    db.session.add(provider)
    db.session.commit()


def remove_provider(provider: SignInProvider) -> None:
    db.session.delete(provider)
    db.session.commit()


def linked_user(provider: SignInProvider, subject: str) -> User:
    if not (user := _owner(provider, subject)) or not user.active:
        message = _(
            "No active user is linked to this account at %(name)s. Sign in with your password, and link it in your "
            "profile.",
            name=provider.name,
        )
        raise UserError(message)
    return user


def link(user: User, provider: SignInProvider, subject: str) -> None:
    lock(["sign-in provider"])
    if _owner(provider, subject) not in (None, user):
        raise UserError(_("This account at %(name)s is linked to another user.", name=provider.name))
    user.sso_issuer, user.sso_subject = provider.issuer, subject
    db.session.commit()


def unlink(user: User) -> None:
    user.sso_issuer = user.sso_subject = None
    db.session.commit()


def _owner(provider: SignInProvider, subject: str) -> User | None:
    return db.session.scalar(select(User).filter_by(sso_issuer=provider.issuer, sso_subject=subject))
