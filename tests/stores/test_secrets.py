from dataclasses import replace

import pytest
from sqlalchemy import select, update

from pm import clock
from pm.accounts.models import SignInProvider
from pm.extensions.database import Model, connection, db
from pm.extensions.encryption import UnreadableSecret, decrypt, encrypt
from pm.extensions.marks import ENCRYPTED
from pm.feedback.mailboxes.actions import submit_mailbox
from pm.feedback.mailboxes.definition import MailboxDefinition
from pm.feedback.models import Mailbox
from pm.outbox.protocol.holds import Hold, Holds
from pm.stores.mail_server import MailServer, Security, mail_server, save_mail_server
from pm.stores.models import OAuthToken
from pm.stores.sources import ROTATION_GRACE, set_secret
from pm.webhooks.models import Webhook
from tests.support.admin import make_user
from tests.support.builders import make_source, secret_of
from tests.support.commands import pm

SERVER = MailServer("mail.example", 587, Security.STARTTLS, "shop", "the-smtp-password")


def test_no_table_holds_a_secret_in_the_clear(app):
    make_source()
    save_mail_server(SERVER)
    everything = str([connection().execute(select(table)).all() for table in Model.metadata.sorted_tables])
    assert ("mail.example" in everything, SERVER.password in everything, secret_of() in everything) == (
        True,
        False,
        False,
    )


def test_changing_the_host_clears_the_stored_password(app):
    save_mail_server(SERVER)
    save_mail_server(replace(SERVER, password=None))
    assert mail_server() == SERVER
    save_mail_server(replace(SERVER, host="other.example", password=None))
    assert mail_server().password is None


def test_a_new_secret_key_takes_over_once_it_has_migrated_beside_the_old_one(app, configure):
    save_mail_server(SERVER)
    db.session.commit()
    old, app.config["SECRET_KEY"] = app.config["SECRET_KEY"], "a new key"
    with pytest.raises(UnreadableSecret):
        mail_server()
    assert set(Holds().stores.values()) == {Hold.UNREADABLE_PASSWORD}
    app.config["SECRET_KEY_FALLBACKS"] = [old]
    configure(secret_key_fallbacks=[old])
    pm("migrate")
    app.config["SECRET_KEY_FALLBACKS"] = []
    assert mail_server() == SERVER


def test_rotation_reaches_every_encrypted_column(app, configure):
    token = {"granted_for": "app", "encrypted_token": ""}
    make_source()
    db.session.add(OAuthToken(renew_at=clock.now(), **token))
    submit_mailbox(Mailbox(), MailboxDefinition(code="new", host="imap.invalid", username="shop", password="x"))
    db.session.add(Webhook(code="crm", url="https://crm.example", encrypted_secret="", events=[], active=False))
    db.session.add(SignInProvider(name="Company", issuer="https://id.example", client_id="pm", encrypted_secret=""))
    make_user()
    save_mail_server(SERVER)
    columns = [column for table in Model.metadata.sorted_tables for column in table.c]
    encrypted = [column for column in columns if column.name.startswith("encrypted_")]
    assert encrypted == [column for column in columns if column.info == ENCRYPTED]
    for column in encrypted:
        connection().execute(update(column.table).values({column: encrypt(column.name)}))
    db.session.commit()

    old = app.config["SECRET_KEY"]
    app.config.update(SECRET_KEY="a new key", SECRET_KEY_FALLBACKS=[old])
    configure(secret_key_fallbacks=[old])
    pm("migrate")
    app.config["SECRET_KEY_FALLBACKS"] = []
    for column in encrypted:
        assert list(map(decrypt, connection().scalars(select(column)))) == [column.name]


@pytest.mark.parametrize("secret", [None, "a new secret, long enough for the API"], ids=["the same", "another"])
def test_after_the_key_is_lost_a_source_works_again_once_it_is_given_a_secret(app, secret):
    source = make_source()
    secret = secret or secret_of()
    app.config["SECRET_KEY"] = "a new key"
    set_secret(source, secret, ROTATION_GRACE)
    assert source.signing_secrets() == [secret]
