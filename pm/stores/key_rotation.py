from contextlib import suppress

from sqlalchemy import select

from pm.environment import environment
from pm.extensions.audited import SECRET
from pm.extensions.database import db, table_of
from pm.extensions.encryption import UnreadableSecret, decrypt, encrypt
from pm.stores.models import SavedMailServer, Source


def encrypt_under_current_key() -> None:
    """After this, stored secrets no longer need the keys in SECRET_KEY_FALLBACKS."""
    for model in (Source, SavedMailServer) if environment().secret_key_fallbacks else ():
        names = [column.name for column in table_of(model).c if column.info == SECRET]
        for row in db.session.scalars(select(model)).all():
            for name in names:
                if stored := getattr(row, name):
                    with suppress(UnreadableSecret):  # left for the day that its key is found
                        setattr(row, name, encrypt(decrypt(stored)))
