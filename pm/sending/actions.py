"""Actions on the mail server. Each commits, and ends an outage's pause, so that held emails are tried at once."""

from pm.accounts import audit
from pm.extensions.database import db
from pm.outbox.outages import end_pause
from pm.sending.smtp import check_connection
from pm.stores.mail_server import MailServer, save_mail_server
from pm.text import translatable


def change_mail_server(server: MailServer) -> None:
    save_mail_server(server)
    end_pause()
    db.session.commit()


def try_mail_server(server: MailServer) -> None:
    audit.record(translatable("tested"), "mail_server", server.host, port=server.port)
    db.session.commit()  # no transaction stays open while we wait for the network
    check_connection(server)
    end_pause()
    db.session.commit()
