from datetime import datetime
from typing import Any, NotRequired, TypedDict

from sqlalchemy import JSON, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from pm import clock
from pm.extensions.audited import UNAUDITED, Audited
from pm.extensions.cache import Cached
from pm.extensions.database import IDS_NEVER_REUSED, Model
from pm.extensions.language import for_locale


class Variant(TypedDict):
    """For one store or one locale. A block's variants have no subject."""

    store_id: NotRequired[int]
    locale: NotRequired[str]
    subject: NotRequired[str]
    body: str
    markdown: NotRequired[str]
    texts: NotRequired[dict[str, dict[str, str]]]  # these two are explained in `sections.translating`
    translated_from: NotRequired[dict[str, str]]


class Content(Audited, Cached, Model):
    __abstract__ = True
    cache_name = "content"

    id: Mapped[int] = mapped_column(primary_key=True, sort_order=-1)
    code: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    body: Mapped[str]  # HTML with Liquid. It is compiled from one of the next two, if that is set.
    markdown: Mapped[str | None]
    sections: Mapped[list[dict[str, Any]] | None] = mapped_column(JSON(none_as_null=True))
    variants: Mapped[list[Variant]] = mapped_column(JSON, default=list)
    updated_at: Mapped[datetime] = mapped_column(default=clock.now, onupdate=clock.now, info=UNAUDITED)

    @property
    def format(self) -> str:
        return "sections" if self.sections else "html" if self.markdown is None else "markdown"

    @property
    def bodies(self) -> list[str]:
        return [self.body, *(variant["body"] for variant in self.variants or ())]

    def variant_for(self, store_id: int, locale: str, store_locale: str) -> Variant:
        """Returns the variant for the store, else for the locale, else for any region of it, else the base text."""
        by_store = (variant for variant in self.variants if variant.get("store_id") == store_id)
        by_locale = {variant["locale"]: variant for variant in self.variants if "locale" in variant}
        return (
            next(by_store, None) or for_locale(by_locale, locale, store_locale, any_region=True) or {"body": self.body}
        )


class Template(Content):
    __tablename__ = "templates"
    __table_args__ = IDS_NEVER_REUSED

    subject: Mapped[str]
    notice: Mapped[dict[str, Any] | None]  # a `notices.Notice`, from which the texts are written
    version: Mapped[int] = mapped_column(default=1, server_default="1")

    @property
    def texts(self) -> dict[str, Any]:
        """All that a version keeps."""
        names = ("subject", "body", "markdown", "sections", "variants", "notice")
        return {name: getattr(self, name) for name in names}


class TemplateVersion(Model):
    __tablename__ = "template_versions"

    template_id: Mapped[int] = mapped_column(ForeignKey("templates.id", ondelete="CASCADE"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    saved_at: Mapped[datetime] = mapped_column(default=clock.now)
    saved_by: Mapped[str | None]  # unknown for what was saved before there was a history
    texts: Mapped[dict[str, Any]]

    template: Mapped[Template] = relationship()

    def as_template(self) -> Template:
        """An unsaved one."""
        return Template(**self.texts)


class Block(Content):
    __tablename__ = "blocks"
    __table_args__ = IDS_NEVER_REUSED
