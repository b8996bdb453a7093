"""What uses a picture, and so whether it can be replaced or deleted."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from flask_babel import gettext as _
from sqlalchemy import select

from pm.content.models import Block, Template
from pm.errors import UserError
from pm.extensions.database import db
from pm.outbox.models import Mailing
from pm.pictures.library import codes_in
from pm.pictures.models import Picture
from pm.stores.lookup import stores_by_id
from pm.stores.schema import write_row


def users_by_picture() -> Mapping[str, list[str]]:
    """The names of what shows each picture, by the picture's code."""
    users = defaultdict(list)
    for content in (*db.session.scalars(select(Template)), *db.session.scalars(select(Block))):
        for code in codes_in(*content.bodies):
            users[code].append(content.name)
    for store in stores_by_id().values():
        if store.logo:
            users[store.logo].append(store.name)
    for code, names in _mailings_by_picture().items():
        users[code] += names
    return users


def _mailings_by_picture() -> Mapping[str, list[str]]:
    agreed = select(Mailing.id, Mailing.rule_name, Mailing.text).where(Mailing.agreed_at.is_not(None))
    mailings = defaultdict(list)
    for id, name, text in db.session.execute(agreed):
        for code in codes_in(*Template(**text).bodies) if text else ():
            mailings[code].append(f"#{id} {name}")
    return mailings


def save_picture(picture: Picture, code: str, columns: Mapping[str, Any]) -> None:
    """Leaves a picture alone if the file is the one that it was made from, or its own export."""
    if columns["upload_sha256"] not in (picture.sha256, picture.upload_sha256):
        if picture.id and (names := _mailings_by_picture().get(code)):
            raise UserError(f"The mailing {names[0]} shows this picture. Give the new one another code.", "path")
        write_row(picture, {"code": code, **columns})


def delete_picture(picture: Picture, dry_run: bool = False) -> None:
    if names := users_by_picture().get(picture.code):
        raise UserError(_("This picture cannot be deleted while these use it: %(names)s.", names=", ".join(names)))
    if not dry_run:
        db.session.delete(picture)
        db.session.commit()
