"""Translation catalogues, and the choice among things that come in several languages."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, TypeVar

from babel import Locale, UnknownLocaleError
from babel.core import get_global, parse_locale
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


def for_locale(choices: Mapping[str, T], locale: str, store_locale: str, *, any_region: bool) -> T | None:
    """The choice for the locale, else for its language, else for another region, else the one keyed ''.

    The other region is the store's or, with `any_region`, any that is there. Scripts count before regions.
    """
    key = locale if locale in choices else _nearest(tuple(choices), locale, store_locale, any_region)
    return choices.get(key)


@lru_cache(maxsize=4096)
def _nearest(keys: tuple[str, ...], locale: str, store_locale: str, any_region: bool) -> str:
    wanted = _parts(locale)
    regions = [wanted.region, None, _parts(store_locale).region]
    ranked = []
    for key in filter(None, keys):
        offered = _parts(key)
        if offered.language != wanted.language or not (any_region or offered.region in regions):
            continue
        other_script = offered.script != wanted.script
        # `zh` alone names no script: as a choice it serves every reader, and as a wish it takes every script.
        if other_script and "_" in key and "_" in locale:
            continue
        place = regions.index(offered.region) if offered.region in regions else len(regions)
        is_unusual = offered.region != _usual(offered.language)[1]
        ranked.append((other_script, place, is_unusual, -len(key), key))  # `zh_Hans` comes before `zh`
    return min(ranked)[-1] if ranked else ""


class _Parts(NamedTuple):
    language: str
    script: str | None
    region: str | None


def _parts(locale: str) -> _Parts:
    """With the usual script where none is named, and with `no` as `nb`: shops use both for Norwegian."""
    language, region, script, *_ = parse_locale(known_locale(locale) or "und")
    language = "nb" if language == "no" else language
    return _Parts(language, script or _usual(language)[2], region)


def _usual(language: str) -> tuple[str | None, ...]:
    """The language, with the region and the script that most of its readers have."""
    return parse_locale(get_global("likely_subtags").get(language, language))


@lru_cache(maxsize=256)
def catalogue(locale: str) -> NullTranslations:
    """For text in a buyer's language, whoever is signed in."""
    return Translations.load(bundled("translations"), [locale])
