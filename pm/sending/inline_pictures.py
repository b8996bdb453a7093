"""The pictures that travel inside an email, so that they need no public address and show without a download."""

import base64
from collections.abc import Mapping
from functools import lru_cache

from pm.content.models import Template
from pm.pictures.library import CONTENT_ID_SUFFIX, codes_in, picture_content, pictures_by_code
from pm.stores.models import Store


def inline_pictures(template: Template, store: Store) -> Mapping[str, bytes]:
    """Returns a MIME part for each picture that the email may show, by its code. Reads the database."""
    pictures = (pictures_by_code().get(code) for code in {*codes_in(*template.bodies), store.logo} if code)
    return {each.code: _part(each.code, each.file_name, each.content_type, each.sha256) for each in pictures if each}


@lru_cache(maxsize=64)
def _part(code: str, file_name: str, content_type: str, digest: str) -> bytes:
    headers = (
        f"Content-Type: {content_type}\nContent-Transfer-Encoding: base64\nContent-ID: <{code}{CONTENT_ID_SUFFIX}>\n"
        f'Content-Disposition: inline; filename="{file_name}"\n\n'
    )
    return (headers.encode() + base64.encodebytes(picture_content(digest) or b"")).replace(b"\n", b"\r\n")
