"""Translation catalogues, and the choice among things that come in several languages."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from babel import Locale, UnknownLocaleError
from babel.support import NullTranslations, Translations

T = TypeVar("T")


def bundled(folder: str) -> Path:
    """A folder that lies inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).parents[1]
    return package / folder if (package / folder).is_dir() else package.parent / folder


@lru_cache(maxsize=256)
def known_locale(text: str) -> str | None:
    """`de-de` as `de_DE`; for an unknown region the language alone; None for an unknown language."""
    name = text.strip().replace("-", "_")
    for candidate in (name, name.partition("_")[0]):
        try:
            return str(Locale.parse(candidate))
        except (ValueError, UnknownLocaleError):
            continue
    return None


def for_locale(choices: Mapping[str, T], locale: str) -> T | None:
    """The choice for the locale, else for its language, else the one without a language, keyed ''."""
    return next((choices[key] for key in (locale, locale.partition("_")[0], "") if key in choices), None)


@lru_cache(maxsize=256)
def catalogue(locale: str) -> NullTranslations:
    """For text in a buyer's language, whoever is signed in."""
    return Translations.load(bundled("translations"), [locale])
