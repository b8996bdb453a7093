"""Which language an email's text is in, and which languages its documents are in."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple, Protocol, Self

from babel.languages import get_official_languages

from pm.content.models import Template
from pm.documents.library import current_library
from pm.documents.models import Document, Revision
from pm.extensions.language import for_locale, known_locale
from pm.rules.models import LanguageOf, Rule
from pm.stores.models import Store


class Addressed(Protocol):
    """An order, or a row with these columns of one."""

    @property
    def locale(self) -> str | None: ...

    @property
    def country(self) -> str | None: ...


def locale_of(order: Addressed, store: Store) -> str:
    return _own_locale(order) or store.locale


@lru_cache(maxsize=512)
def locales_of_country(country: str | None) -> tuple[str, ...]:
    """The most spoken first. Those that are official only in fact count too, as English in the US."""
    languages = get_official_languages(country or "", de_facto=True)
    return tuple(filter(None, (known_locale(f"{language}_{country}") for language in languages)))


class TextLanguage(NamedTuple):
    locale: str
    is_fallback: bool = False


def text_language(rule: Rule, template: Template, order: Addressed, store: Store) -> TextLanguage:
    """The base text counts as written in the store's language. A variant for the store wins over every language."""
    usual = TextLanguage(locale_of(order, store))
    by_country = rule.language == LanguageOf.COUNTRY and not _own_locale(order)
    if not (by_country or rule.fallback_locale) or any(each.get("store_id") == store.id for each in template.variants):
        return usual
    variants = {each["locale"]: True for each in template.variants if "locale" in each}
    for locale in (by_country and locales_of_country(order.country)) or (usual.locale,):
        if for_locale(variants | {store.locale: True}, locale, store.locale, any_region=True):
            return TextLanguage(locale)
    if rule.fallback_locale and for_locale(variants, rule.fallback_locale, store.locale, any_region=True):
        return TextLanguage(rule.fallback_locale, is_fallback=True)
    return usual


@dataclass(frozen=True)
class DocumentLanguages:
    wanted: tuple[str, ...]
    fallback: str | None
    store: Store

    @classmethod
    def of(cls, rule: Rule, order: Addressed, store: Store) -> Self:
        by_country = rule.document_language == LanguageOf.COUNTRY
        wanted = (by_country and locales_of_country(order.country)) or (locale_of(order, store),)
        return cls(wanted, rule.fallback_locale, store)

    def __str__(self) -> str:
        return "/".join(self.wanted)

    def only(self, locale: str) -> Self:
        return replace(self, wanted=(locale,))

    def files_of(self, document: Document) -> list[Revision]:
        """Its file in each wanted language that it has, else the one for every language, else the fallback."""
        return self._files(document, self.wanted) or self._files(document, (self.fallback,) if self.fallback else ())

    def falls_back(self, document: Document) -> bool:
        return bool(self.fallback) and not self._files(document, self.wanted)

    def _files(self, document: Document, locales: tuple[str, ...]) -> list[Revision]:
        library = current_library()
        files = [*dict.fromkeys(file for each in locales if (file := library.file_of(document, each, self.store)))]
        return [file for file in files if file.locale] or files


def _own_locale(order: Addressed) -> str | None:
    return known_locale(order.locale) if order.locale else None
