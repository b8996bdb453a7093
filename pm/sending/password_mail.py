"""Mails the link that resets a password. The audit trail says whether it went."""

from flask import render_template
from flask_babel import force_locale
from flask_babel import gettext as _
from sqlalchemy import select

from pm import clock
from pm.accounts import audit, password_resets
from pm.accounts.models import PasswordReset
from pm.extensions.database import db
from pm.rendering.emails import Rendered
from pm.rendering.plain_text import html_to_text
from pm.sending.staff_mail import mail_staff
from pm.sending.transport import InDoubt, NotSent, Undeliverable
from pm.stores.lookup import base_url, store_named
from pm.stores.models import DEFAULT_STORE
from pm.system.logs import without_addresses
from pm.text import translatable


def due() -> list[int]:
    """The users whose link is to be mailed now."""
    now = clock.now()
    waiting = (PasswordReset.send_at <= now, PasswordReset.asked_at > now - password_resets.LIFETIME)
    return list(db.session.scalars(select(PasswordReset.user_id).where(*waiting)))


def step(user_id: int) -> None:
    if not (token := password_resets.take_for_sending(user_id)) or not (user := password_resets.owner_of_link(token)):
        return
    email = user.email
    with force_locale(user.locale or store_named(DEFAULT_STORE).locale):
        subject = _("Reset your password for Product Messaging")
        # Never the host of the request, which whoever asks can choose.
        html = render_template("mail/password_link.html", subject=subject, url=f"{base_url()}/login/reset/{token}")
    try:
        mail_staff(Rendered(subject, html, html_to_text(html)), email, "password")
    except (NotSent, InDoubt) as error:
        cause = without_addresses(str(error)).replace(token, "…")  # a spam filter may quote the link
        audit.record(translatable("could not mail a password link"), "users", email, reason=cause)
        if not isinstance(error, InDoubt | Undeliverable):
            password_resets.send_again_later(token)
    else:
        audit.record(translatable("mailed a password link"), "users", email)
    db.session.commit()
