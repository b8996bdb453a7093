"""Stores and finds pictures. HTML names one by its code: `<img src="cid:CODE">`."""

import re
from collections.abc import Callable, Mapping
from hashlib import sha256
from pathlib import PureWindowsPath

from flask_babel import gettext as _
from sqlalchemy import select
from sqlalchemy.orm import Session

from pm.errors import UserError
from pm.extensions.cache import cached
from pm.extensions.database import connection, db, lock
from pm.pictures.models import Picture
from pm.pictures.resizing import resize
from pm.text import code_from

CONTENT_ID_SUFFIX = "@pictures.invalid"  # in a message, a Content-ID must look like an address
_REFERENCE = re.compile(rf"""cid:(?<=["'(=]cid:)([\w.-]+)(?:{re.escape(CONTENT_ID_SUFFIX)})?""")


@cached("pictures")
def pictures_by_code(session: Session) -> Mapping[str, Picture]:
    """Without their content."""
    return {picture.code: picture for picture in session.scalars(select(Picture).order_by(Picture.code))}


def picture_content(digest: str) -> bytes | None:
    return connection().scalar(select(Picture.content).filter_by(sha256=digest).limit(1))


def check_picture(code: str, field: str | None = None) -> str:
    if code not in pictures_by_code():
        raise UserError(_("There is no picture %(code)s. Upload it, or choose another.", code=code), field)
    return code


def codes_in(*html: str) -> set[str]:
    return {code for each in html for code in _REFERENCE.findall(each)}


def with_sources(html: str, source_of: Callable[[str], str | None]) -> str:
    """Replaces each reference for whose code there is an address."""
    return _REFERENCE.sub(lambda reference: source_of(reference[1]) or reference[0], html)


def with_addresses(html: str, root: str) -> str:
    """For a browser, which cannot follow `cid:`. Nobody can guess a picture's address."""
    return with_sources(html, lambda code: address_of(code, root))


def address_of(code: str, root: str) -> str | None:
    return f"{root}/picture/{picture.sha256}" if (picture := pictures_by_code().get(code)) else None


def columns_for(upload: bytes) -> dict[str, object]:
    """Call it before the first write: resizing a large photo takes a second. Raises UserError."""
    resized = resize(upload)
    digests = {"sha256": sha256(resized.content).hexdigest(), "upload_sha256": sha256(upload).hexdigest()}
    return resized._asdict() | digests | {"size": len(resized.content)}


def add_picture(file_name: str, upload: bytes) -> Picture:
    """Commits. The same file, uploaded again, gives the picture that exists."""
    columns = columns_for(upload)
    lock([Picture.__tablename__])
    if not (picture := db.session.scalar(select(Picture).filter_by(sha256=columns["sha256"]).limit(1))):
        code = code_from(PureWindowsPath(file_name).stem, set(db.session.scalars(select(Picture.code))), "picture")
        db.session.add(picture := Picture(code=code, **columns))
    db.session.commit()
    return picture
