from typing import IO, Any

from babel import Locale
from flask_babel import get_locale
from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from flask_wtf.file import FileField, FileRequired, MultipleFileField
from sqlalchemy import Select, or_, select
from sqlalchemy.orm import selectinload
from werkzeug.datastructures import FileStorage
from wtforms import BooleanField, SearchField, SelectField, StringField, TextAreaField

from pm.documents.library import current_library, locales_in_use
from pm.documents.models import Document
from pm.matching.matcher import Conditions
from pm.matching.patterns import MAX_SKU_LENGTH
from pm.matching.tree import Rows
from pm.reports.wording import condition_wording
from pm.sending.missing_documents import count_waiting
from pm.stores.fields import check_locale
from pm.text import one_line
from pm.web.admin.conditions.field import WhenField, names_products
from pm.web.forms import FilterForm, Form, at_most, checked, required

_USUAL_KINDS = ("safety", "manual")


def _kind_field() -> StringField:
    return StringField(
        _l("Kind"),
        [required(_l("Enter a kind, such as safety.")), at_most(255), checked(lambda kind: one_line(kind).lower())],
        default=_USUAL_KINDS[0],
        description=_l("Such as safety or manual, or a word of your own. A rule attaches documents by their kind."),
    )


def _locale_field() -> StringField:
    return StringField(
        _l("Language"),
        [checked(check_locale)],
        description=_l("Such as de or de_AT. A file without a language serves every other language."),
    )


class DocumentForm(Form):
    title = StringField(
        _l("Title"), [required(_l("Enter a title.")), at_most(255)], description=_l("Templates can show it to buyers.")
    )
    kind = _kind_field()
    skus = TextAreaField(
        _l("SKU patterns"), [names_products], description=_l("One on each line. A * stands for any text, as in SOLV-*.")
    )
    when = WhenField(_l("Conditions"), items_only=True)

    def definition(self) -> dict[str, Any]:
        return {field.name: field.data for field in (self.title, self.kind, self.skus, self.when)}

    @property
    def sentence(self) -> str:
        return products_in_words(self.skus.data or "", self.when.data)


class FileForm(Form):
    file = FileField(_l("PDF"), [FileRequired(_l("Choose a PDF."))], description=_l("At most 200 MB."))
    locale = _locale_field()
    version_label = StringField(
        _l("Version"),
        [at_most(255), checked(one_line)],
        description=_l("The supplier's own label, such as 4.2. To change it, upload the same file again."),
    )


class NewDocumentForm(DocumentForm, FileForm):
    pass


class KindForm(Form):
    kind = _kind_field()


class BulkForm(KindForm):
    files = MultipleFileField(_l("PDFs"), [FileRequired(_l("Choose at least one PDF."))])


class FileNameForm(KindForm):
    sku = StringField(_l("SKU"), [required(_l("Enter the SKU.")), at_most(MAX_SKU_LENGTH), checked(one_line)])
    locale = _locale_field()
    insisted = BooleanField(_l("Send this older file again"))


class DocumentFilters(FilterForm):
    q = SearchField(_l("Title or SKU"))
    kind = SelectField(_l("Kind"))

    def query(self) -> Select[Document]:
        library = current_library()
        self.kind.choices = {"": _("All")} | {kind: kind for kind in library.kinds}
        used, query = self.read(), select(Document).options(selectinload(Document.revisions))
        if text := used.get("q"):
            covering = [document.id for kind in library.kinds for document in library.documents_for([text], kind)]
            naming = (each.icontains(text, autoescape=True) for each in (Document.title, Document.code, Document.skus))
            query = query.where(or_(Document.id.in_(covering), *naming))
        return query.filter_by(kind=used["kind"]) if "kind" in used else query


def name_and_content(file: FileStorage) -> tuple[str, IO[bytes]]:
    return file.filename or "", file.stream


def kinds_on_offer() -> list[str]:
    return sorted({*_USUAL_KINDS, *current_library().kinds})


def language_name(locale: str) -> str:
    return str(Locale.parse(locale).get_display_name(get_locale()) or locale) if locale else _("Any language")


def products_in_words(skus: str, when: Rows) -> str:
    return Conditions.on_items(skus, when).describe(condition_wording())


_HELPERS = (products_in_words, kinds_on_offer, language_name, locales_in_use, current_library, count_waiting)
FOR_PAGES = {each.__name__: each for each in _HELPERS}
