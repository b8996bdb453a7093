"""`python -m tests.release.fill VERSION` saves a database with a row in every table, for each kind of database."""

import gzip
import hashlib
import io
import re
import sqlite3
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import select

from pm import clock
from pm.accounts.sign_in import authenticate
from pm.documents.uploads import add_uploads
from pm.extensions.database import Model, connection, db, replacing
from pm.extensions.encryption import encrypt
from pm.health.job_runs import note_run
from pm.health.models import DailyReport
from pm.intake.platforms.catalogue import CatalogueSku
from pm.intake.polling.schedule import start_history
from pm.order_files import uploads
from pm.outbox import reasons
from pm.outbox.relay_trouble import outages, refusals
from pm.outbox.suppression import suppress
from pm.privacy.actions import erase
from pm.sending.sender import send_due
from pm.stores.mail_server import SHARED, MailServer, Security, mail_server, save_mail_server
from pm.stores.models import OAuthToken
from pm.stores.sources import set_credentials
from tests.support import builders as build
from tests.support import mail, mailings, shops
from tests.support.admin import make_user
from tests.support.application import ReusableApplication
from tests.support.servers import PostgreSQL

SECRET_KEY = "the key of the saved databases"
MIGRATIONS = Path(__file__).parents[2] / "migrations" / "versions"


def fill(app, server):
    user = make_user(email="owner@example.com")
    authenticate(user.email, "a wrong password", "192.0.2.1")
    save_mail_server(MailServer("127.0.0.1", server.port, Security.PLAIN))
    german = build.make_store("de", name="Werkzeug Müller", locale="de_DE", currency="EUR", timezone="Europe/Berlin")
    build.set_settings(sender_email="shop@example.com", smtp_connections=1)
    build.set_settings(german, sender_email="laden@example.com")
    document = build.make_document(files={"": mailings.pdf("en"), "de": mailings.pdf("de")})
    template = build.make_template(variants=[{"locale": "de", "subject": "Bestellung", "body": "<p>Grüße</p>"}])
    block = {"shows_block": True, "block_id": build.make_block().id}
    rule = build.make_rule(template=template, pdfs={"Prüfung.pdf": build.PDF}, document_kinds=["safety"], **block)
    build.make_rule("later", "SAW", active=False, optional=True, repeat_days=30, hours={"days": ["mon"]})

    server.on["RCPT"] = lambda address: "550 5.1.1 unknown" if address.startswith("gone") else None
    build.report(*(build.placed(name, email=f"{name}@example.com", store="de") for name in ("ann", "gone", "erased")))
    send_due()
    erase("erased@example.com")
    suppress("weary@example.com", reasons.UNSUBSCRIBED, german.id)
    mailings.revise(document, "de", "revised")
    mailings.queued(rule, outdated=True)
    build.report(build.placed("bo", email="bo@example.com"), build.shipped("not yet here", "1"))

    magento = shops.connect("magento", api_url="https://shop.example")
    set_credentials(magento, {"access_token": "the-access-token"})
    start_history(magento)
    shops.deliver(app.test_client(), "magento", "order", shops.magento_order(items=[shops.magento_item(sku="NAIL")]))
    shops.deliver(app.test_client(), "magento", "order", b"unreadable \xff")
    db.session.add(CatalogueSku(source_id=magento.id, product_id="1", sku="NAIL", fetched_at=clock.now()))
    uploads.keep_upload(magento.id, "orders.csv", io.BytesIO(b"order,email,sku\n7,cy@example.com,SAW\n"))
    add_uploads(user.id, [("SAW_de.pdf", mailings.pdf("saw"))], lambda _sku: True)
    connection().execute(replacing(DailyReport, "day"), {"day": clock.now().toordinal()})
    outages.note_outage(reasons.UNREACHABLE, mail_server())
    refusals.note([1], SHARED, mailbox=False)
    db.session.add(OAuthToken(granted_for="app", encrypted_token=encrypt("token"), renew_at=clock.now()))
    note_run("send")
    assert not [table.name for table in Model.metadata.sorted_tables if not connection().execute(select(table)).first()]


def dump_of_filled(postgresql):
    with TemporaryDirectory() as folder, mail.MailServer() as server:
        url = postgresql.new_database() if postgresql else ""
        app = ReusableApplication({"PM_DATA_DIR": folder, "SECRET_KEY": SECRET_KEY, "DATABASE_URL": url}).app
        with app.app_context():
            fill(app, server)
        if not postgresql:
            return "\n".join(sqlite3.connect(Path(folder, "pm.sqlite3")).iterdump())
        dump = subprocess.check_output([postgresql.bin / "pg_dump", "--inserts", "--no-owner", url], text=True)
        return re.sub(r"(?m)^(--|\\).*\n", "", dump)  # comments, and commands that only psql knows


def migration_hashes():
    return [f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.name}" for path in sorted(MIGRATIONS.glob("*.py"))]


if __name__ == "__main__":
    (release := Path(__file__).with_name(sys.argv[1])).mkdir()
    (release / "migrations.sha256").write_text("\n".join(migration_hashes()) + "\n")
    with PostgreSQL() as postgresql:
        for name, server in (("sqlite", None), ("postgresql", postgresql)):
            (release / f"{name}.sql.gz").write_bytes(gzip.compress(dump_of_filled(server).encode(), mtime=0))
