from contextlib import suppress

from sqlalchemy import select

from pm.environment import environment
from pm.extensions.database import Model, db
from pm.extensions.encryption import UnreadableSecret, decrypt, encrypt
from pm.extensions.marks import marked


def encrypt_under_current_key() -> None:
    """Commits. After this, stored secrets no longer need the keys in SECRET_KEY_FALLBACKS."""
    for mapper in Model.registry.mappers if environment().secret_key_fallbacks else ():
        for name in marked(mapper.class_, "encrypted"):
            for row in db.session.scalars(select(mapper).where(mapper.c[name].is_not(None))).all():
                with suppress(UnreadableSecret):  # kept as it is, in case its key is found again
                    setattr(row, name, encrypt(decrypt(getattr(row, name))))
    db.session.commit()
