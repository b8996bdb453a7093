"""Saves, tries and deletes a bounce mailbox. Each commits."""

from pm.accounts import audit
from pm.errors import UserError
from pm.extensions.database import db
from pm.extensions.reason import ReasonError
from pm.feedback.mailboxes.definition import MailboxDefinition, save_mailbox
from pm.feedback.mailboxes.imap import open_folder
from pm.feedback.models import Mailbox
from pm.stores.mail_server import MailServer
from pm.stores.schema import free_code
from pm.text import translatable


def submit_mailbox(mailbox: Mailbox, definition: MailboxDefinition) -> None:
    definition.code = mailbox.code or free_code(Mailbox, definition.username)
    save_mailbox(mailbox, definition)
    db.session.commit()


def try_mailbox(mailbox: Mailbox, definition: MailboxDefinition) -> None:
    login = definition.login(mailbox)
    audit.record(translatable("tested"), "mailboxes", mailbox.code or "", host=login.host, port=login.port)
    check_mailbox(login, definition.folder)


def check_mailbox(login: MailServer, folder: str) -> None:
    """Signs in and opens the folder. It reads no message."""
    db.session.commit()  # no transaction stays open while we wait for the network
    try:
        with open_folder(login, folder):
            pass
    except ReasonError as error:
        raise UserError(error.reason.translated()) from None


def delete_mailbox(mailbox: Mailbox) -> None:
    db.session.delete(mailbox)
    db.session.commit()
