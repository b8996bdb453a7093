from sqlalchemy.orm import Mapped, mapped_column

from pm.extensions.audited import UNAUDITED, Audited
from pm.extensions.cache import Cached
from pm.extensions.database import IDS_NEVER_REUSED, Model


class Picture(Audited, Cached, Model):
    __tablename__ = "pictures"
    __table_args__ = IDS_NEVER_REUSED
    cache_name = "pictures"

    id: Mapped[int] = mapped_column(primary_key=True)
    code: Mapped[str] = mapped_column(unique=True)
    content_type: Mapped[str]
    width: Mapped[int]
    height: Mapped[int]
    size: Mapped[int]
    sha256: Mapped[str] = mapped_column(index=True)
    upload_sha256: Mapped[str] = mapped_column(info=UNAUDITED)  # of the file before it was resized
    content: Mapped[bytes] = mapped_column(deferred=True, info=UNAUDITED)

    @property
    def file_name(self) -> str:
        return f"{self.code}.{'png' if self.content_type == 'image/png' else 'jpg'}"
