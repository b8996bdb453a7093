"""Mail to the people who run the installation. It goes at once, outside the queue and the email log."""

from contextlib import closing

from pm.environment import environment
from pm.extensions.database import db
from pm.outbox.protocol.holds import Hold, server_or_hold
from pm.rendering.emails import Rendered
from pm.sending.mime import build_message
from pm.sending.smtp import SmtpTransport
from pm.sending.transport import Envelope, NotSent
from pm.stores.lookup import stores_by_id
from pm.stores.mail_server import MailServer
from pm.stores.settings import Settings, settings


def staff_route() -> tuple[Settings, MailServer | Hold]:
    """The first sender address that has a mail server, the shared one before the stores'."""
    routes = [(settings(store_id), server_or_hold(store_id)) for store_id in (None, *stores_by_id())]
    return min(routes, key=lambda route: (isinstance(route[1], Hold), not route[0].sender_email))


def can_mail_staff() -> bool:
    sender, server = staff_route()
    return bool(sender.sender_email) and not isinstance(server, Hold)


def mail_staff(rendered: Rendered, recipient: str, label: str) -> None:
    """Commits. Raises what `SmtpTransport.send` raises."""
    sender, server = staff_route()
    if isinstance(server, Hold):
        raise NotSent(server)
    if not sender.sender_email:
        raise NotSent(Hold.NO_SENDER)
    recipient = environment().test_mode_recipient or recipient
    message = build_message(rendered, sender, ("", recipient), [], label)
    with closing(SmtpTransport(server)) as transport:
        db.session.commit()  # no transaction stays open during SMTP
        transport.send(Envelope(sender.sender_email, recipient), message)
