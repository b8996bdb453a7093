"""Actions on the catalogue. Each commits."""

from typing import IO

from pm.accounts import audit
from pm.catalogue.files import checked_products
from pm.catalogue.models import EVERY_SOURCE, Origin
from pm.catalogue.saving import save_products
from pm.extensions.database import db
from pm.spreadsheets.findings import FileFindings
from pm.stores.models import Source
from pm.text import short_line, translatable


def import_products(
    file: IO[bytes], file_name: str, source: Source | None, most_rows: int | None = None
) -> tuple[FileFindings, int]:
    """Returns the findings, and how many products were loaded: none if the file has a problem."""
    source_id, details = (source.id, {"source": source.code}) if source else (EVERY_SOURCE, {})
    db.session.commit()  # the check takes long, and needs no transaction
    count = 0
    with checked_products(file, source is not None, most_rows) as (findings, batches):
        if not findings.problems:
            audit.record(translatable("imported"), "products", short_line(file_name), count=findings.rows, **details)
        for batch in batches:
            count += save_products(source_id, batch, Origin.FILE)
            db.session.commit()  # batch by batch, so that intake never waits long for SQLite's lock
    return findings, count
