"""Reads `SKU_locale.pdf` and `SKU.pdf`. A SKU may hold underscores too, so known SKUs and languages decide."""

import re
import unicodedata
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, replace

from babel import Locale
from babel.core import get_global

from pm.extensions.language import known_locale
from pm.extensions.reason import Reason, coded
from pm.matching.patterns import fold
from pm.text import trim

ENDS_LIKE_A_LANGUAGE = coded(
    "language_or_sku",
    "Check the SKU: the end of the file name looks like a language, but we read it as part of the SKU",
)
MAY_BE_PART_OF_THE_SKU = coded(
    "sku_or_language",
    "Check the language: we read the end of the file name as a language, but it may be part of the SKU",
)
AMONG_OTHER_WORDS = coded("sku_among_words", "The name holds more than a SKU and a language. Check how it was read")
LOOKS_LIKE_A_TITLE = coded("title_or_sku", "Check the SKU: the file name looks like a title")

# Nobody takes these for a unit or a size, as in `_kg`, `_lb`, `_mt` or `_sm`.
COMMON_LANGUAGES = frozenset(
    """ar bg ca cs da de el en es et fi fr ga he hr hu is it ja ko lt lv nb nl nn no pl pt ro ru sk sl sr sv th tr uk vi
    zh""".split()  # noqa: SIM905
)
_WORDS = re.compile(r"[^\W_]+")
_TITLE = re.compile(r"[^\W\d_]{3} [^\W\d_]{3}")  # two words, as in `Data sheet`
_VERSIONS = re.compile(
    r"[_\-. ]+\(?(?:(?:v|ver|version|rev|revision)[_\-. ]?\d+(?:[._]\d+)*|20\d\d[_\-.]?[01]\d[_\-.]?[0-3]\d"
    r"|[0-3]\d\.[01]\d\.20\d\d)\)?(?![^\W_])",
    re.IGNORECASE,
)
_LONGEST_SKU = 8  # words, when it is looked for inside a name

# Also the " (1)" that a browser adds to a second download.
_ENDINGS = re.compile(r"(?:\.pdf| \(\d{1,3}\))+$", re.IGNORECASE)
_SUFFIXES = [
    re.compile(rf"(?P<sku>.+)(?P<separator>[_\-. ])(?P<language>{language})(?P<region>{region})", re.IGNORECASE)
    for language, region in (
        ("[a-z]{2}", "[_-][a-z]{4}[_-][a-z]{2}"),
        ("[a-z]{2}", "[_-](?:[a-z]{2}|[a-z]{4}|419)"),
        (r"[^\W\d_]{2,20}", ""),
    )
]
_UNITS = ("ml", "mg", "km")  # and not Malayalam, Malagasy and Khmer, unless the shop speaks them
_MISSPELT_REGIONS = {"UK": "GB"}


@dataclass(frozen=True)
class ParsedName:
    sku: str
    locale: str = ""
    doubt: Reason | None = None


class NameReader:
    def __init__(self, locales_in_use: Iterable[str]) -> None:
        spoken = {locale.partition("_")[0] for locale in locales_in_use if locale}
        codes = {alias: code for alias, code in get_global("language_aliases").items() if code in spoken}
        names = {fold(name): code for code in spoken for name in (Locale(code).english_name, Locale(code).display_name)}
        self._spoken = {alias: code for alias, code in codes.items() if len(alias) == 3} | names
        self._spoken |= {code: code for code in spoken}

    def possible_skus(self, file_name: str) -> list[str]:
        stem = _stem(file_name)
        stems = dict.fromkeys((stem, _VERSIONS.sub("", stem)))
        return [*stems, *(split.sku for each in stems for split, _ in self._splits(each))]

    def read(self, file_name: str, known_skus: Container[str]) -> ParsedName:
        """`known_skus` are folded."""
        stem = _stem(file_name)
        splits = list(self._splits(stem))
        known = [split for split, _ in splits if fold(split.sku) in known_skus]
        if fold(stem) in known_skus:
            return ParsedName(stem, doubt=ENDS_LIKE_A_LANGUAGE if known else None)
        if known:
            return replace(known[-1], doubt=MAY_BE_PART_OF_THE_SKU if known[1:] else None)
        if found := self._read_around_sku(stem, known_skus):
            return found
        parsed = self._guess(plain := _VERSIONS.sub("", stem))
        if plain == stem:
            return replace(parsed, doubt=parsed.doubt or LOOKS_LIKE_A_TITLE) if _TITLE.search(parsed.sku) else parsed
        # What looks like a version may as well belong to the SKU, as in `PUMP-V2`.
        if (whole := self._guess(stem)).locale or not parsed.locale:
            return replace(whole, doubt=AMONG_OTHER_WORDS)
        return replace(parsed, doubt=AMONG_OTHER_WORDS)

    def _read_around_sku(self, stem: str, known_skus: Container[str]) -> ParsedName | None:
        """Reads a name such as `SDB_Aceton_CH-0004_v5.0_DE`, by the longest known SKU in it."""
        words = list(_WORDS.finditer(stem))
        spans = [
            (first.start(), last.end()) for at, first in enumerate(words) for last in words[at : at + _LONGEST_SKU]
        ]
        known = [(start, end) for start, end in spans if end - start > 2 and fold(stem[start:end]) in known_skus]
        if not known:
            return None
        start, end = max(known, key=lambda span: span[1] - span[0])
        sku, before, after = stem[start:end], stem[:start], _VERSIONS.sub("", stem[end:])
        locale = next((split.locale for split, _ in self._splits(f"x{after}") if split.sku == "x"), "")
        if (before[-2:-1].isalnum() and before.endswith("-")) or (after[:1] in ("-", ".") and not locale):
            return replace(self._guess(stem), doubt=AMONG_OTHER_WORDS)  # `SOLV-5-XL` is not `SOLV-5`
        locale = locale or self._guess(f"x{after}").locale or self._language_among(f"{before} {after}")
        return ParsedName(sku, locale, AMONG_OTHER_WORDS)

    def _language_among(self, text: str) -> str:
        """The one language that the words name, if there is just one."""
        words = map(fold, _WORDS.findall(text))
        named = {self._spoken.get(word, word) for word in words if word in self._spoken or word in COMMON_LANGUAGES}
        return named.pop() if len(named) == 1 else ""

    def _guess(self, stem: str) -> ParsedName:
        """Reads a name whose SKU is not known."""
        splits = list(self._splits(stem))
        for split, by_underscore in splits:
            if split.locale.partition("_")[0] in self._spoken:
                return replace(split, doubt=None if by_underscore else MAY_BE_PART_OF_THE_SKU)
        for split, by_underscore in splits:
            language = split.locale.partition("_")[0]
            if by_underscore and language in COMMON_LANGUAGES and stem.startswith(f"{split.sku}_{language}"):
                return split  # in small letters, as the manual has it
            if by_underscore or "_" in split.locale:
                return replace(split, doubt=MAY_BE_PART_OF_THE_SKU)
        return ParsedName(stem)

    def _splits(self, stem: str) -> Iterator[tuple[ParsedName, bool]]:
        """Yields each split into SKU and locale, longest locale first, and whether `_` separates them."""
        for found in filter(None, (suffix.fullmatch(stem) for suffix in _SUFFIXES)):
            sku, locale = trim(found["sku"].rstrip(" _-")), self._locale(found["language"], found["region"][1:])
            if sku and locale:
                yield ParsedName(sku, locale), found["separator"] == "_"

    def _locale(self, language: str, region: str) -> str | None:
        if not region and fold(language) in self._spoken:
            return self._spoken[fold(language)]
        if len(language) != 2 or not language.isascii() or (language.lower() in _UNITS and not region):
            return None
        parts = [language, *filter(None, re.split("[_-]", _MISSPELT_REGIONS.get(region.upper(), region)))]
        locale = known_locale("_".join(parts))
        # Babel guesses at what it does not know: it reads `it_DE` as `it`, and `in` as Indonesian.
        return locale if locale and set(map(fold, parts)) <= set(fold(locale).split("_")) else None


def name_key(file_name: str) -> str:
    """The same for two downloads of one file."""
    return fold(_stem(file_name))


def _stem(file_name: str) -> str:
    return trim(_ENDINGS.sub("", unicodedata.normalize("NFC", file_name)))  # macOS gives names decomposed
