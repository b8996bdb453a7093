"""Fills a new database with the demo's shop."""

import secrets
import shutil
from pathlib import Path

from sqlalchemy import select

from pm.accounts.actions import add_user, role_named
from pm.accounts.audit import act_as
from pm.catalogue.models import EVERY_SOURCE, Origin
from pm.catalogue.saving import ProductEntry, save_products
from pm.demo.catalogue import CATALOGUE
from pm.demo.history import write_history
from pm.demo.inbox import Inbox
from pm.demo.recall import run_recall
from pm.demo.sheets import revised_solvent_sheets, write_first_sheets
from pm.documents.models import Document
from pm.documents.pdfs import store_pdf
from pm.documents.revisions import put_file
from pm.environment import environment
from pm.extensions.database import db
from pm.extensions.encryption import encrypt
from pm.setup.importing import import_setup
from pm.stores.models import Source, Store
from pm.stores.sources import new_secret

ADMIN = "demo@example.com"
REVISED_DOCUMENT = "solvent-sheet"
RECALL = "sander-recall"


def seed_shop() -> None:
    set_up_shop()
    write_history()
    run_recall(ADMIN)
    Inbox(environment().data_dir).empty()
    _revise_solvent_sheet()
    db.session.commit()


def set_up_shop() -> None:
    act_as(ADMIN)
    add_user(ADMIN, secrets.token_urlsafe(), role_named("admin"))
    write_first_sheets(folder := environment().data_dir)
    import_setup(Path(shutil.copy(Path(__file__).with_name("setup.toml"), folder)))
    pictures = f"{environment().base_url}/static/demo"
    products = [
        ProductEntry(
            sku=sku,
            image_url=f"{pictures}/products.svg#{sku}",
            name=each.english,
            brand=each.brand,
            categories=[each.category],
        )
        for sku, each in CATALOGUE.items()
    ]
    save_products(EVERY_SOURCE, products, Origin.FILE)
    db.session.scalars(select(Source)).one().encrypted_embed_secret = encrypt(new_secret())
    for store in db.session.scalars(select(Store)).all():
        store.logo_url = f"{pictures}/logo-{store.code}.svg"
    db.session.commit()


def _revise_solvent_sheet() -> None:
    """All past buyers of solvents are left with an older revision, for the visitor to put right."""
    document = db.session.scalars(select(Document).filter_by(code=REVISED_DOCUMENT)).one()
    for language, content in revised_solvent_sheets().items():
        put_file(document, language, store_pdf(f"solvents_{language}.pdf", content))
