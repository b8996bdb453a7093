"""Checks of single values that the admin's forms and the set-up file share. Each returns the value to store."""

import re
from collections.abc import Container, Iterable
from functools import cache
from itertools import islice
from urllib.parse import urlsplit
from zoneinfo import available_timezones

from babel import Locale, UnknownLocaleError
from babel.numbers import is_currency
from flask_babel import gettext as _

from pm.addresses import is_valid
from pm.errors import UserError
from pm.matching.patterns import MAX_PATTERNS, MAX_SKU_LENGTH, MAX_STARS, ParsedPatterns, fold, read_patterns


def check_code(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", text):
        raise UserError(_("Use up to 64 letters, digits, dots, hyphens and underscores, such as safety-sheet."))
    return text


def check_case(code: str, taken: Iterable[str]) -> str:
    """For a new code. People and spreadsheets do not keep `DE` and `de` apart."""
    if twin := next((each for each in taken if each != code and each.lower() == code.lower()), None):
        raise UserError(_("The code %(code)s exists, and codes must differ by more than case.", code=twin), "code")
    return code


def check_address(text: str) -> str:
    if not is_valid(text.strip()):
        raise UserError(_("%(text)s is no email address. Enter one such as ann@example.com.", text=text[:80]))
    return text.strip()


def check_locale(text: str) -> str:
    try:
        return str(Locale.parse(text.strip().replace("-", "_")))
    except (ValueError, UnknownLocaleError):
        raise UserError(_("Enter a language or a locale, such as de or de_DE.")) from None


def check_currency(text: str) -> str:
    if not is_currency(code := text.strip().upper()):
        raise UserError(_("Enter a currency's three-letter code, such as EUR."))
    return code


def check_timezone(text: str) -> str:
    if name := timezone_names().get(text.strip().lower()):
        return name
    raise UserError(_("Enter a time zone's name, such as Europe/Berlin."))


def check_url(text: str) -> str:
    try:
        parts = urlsplit(url := text.strip())
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not re.search(r"\s", url):
            if parts.username is None:
                return url
            raise UserError(_("Take the user name and password out of the address."))
    except ValueError:
        pass
    raise UserError(_("Enter an address that starts with https:// or http://."))


def check_colour(text: str) -> str:
    if not re.fullmatch(r"#([0-9a-f]{3}){1,2}", colour := text.strip().lower()):
        raise UserError(_("Enter a colour such as #1f5fbf."))
    return colour


@cache
def timezone_names() -> dict[str, str]:
    return {name.lower(): name for name in sorted(available_timezones())}


_OTHER_WILDCARD = re.compile(r"[?%\[{\\]|^\^|\$$")  # of shells, SQL and regular expressions


def check_patterns(skus: str) -> ParsedPatterns:
    parsed = read_patterns(skus)
    if len(parsed.patterns) > MAX_PATTERNS:
        raise UserError(_("Use at most 50,000 patterns. A * can stand for many SKUs."), "skus")
    if any(len(pattern.replace("*", "")) > MAX_SKU_LENGTH for pattern in parsed.patterns):
        raise UserError(_("A SKU has at most 255 characters. Put each pattern on its own line."), "skus")
    if any(pattern.count("*") > MAX_STARS for pattern in parsed.patterns):
        raise UserError(_("Use * at most 256 times in a pattern. A single * stands for any text."), "skus")
    if not parsed.patterns:
        raise UserError(" ".join(pattern_warnings(parsed)) or _("Enter at least one SKU or pattern."), "skus")
    return parsed


def pattern_warnings(parsed: ParsedPatterns, sold: Container[str] = ()) -> list[str]:
    """`sold` has folded SKUs from orders. A pattern that is one of them is meant as it is written."""
    unsold = [pattern for pattern in parsed.patterns if fold(pattern) not in sold]
    unclosed = [_("Line %(line)s is left out. Close its quote.", line=line) for line in parsed.spoiled_lines[:5]]
    joined = [
        _("%(pattern)s is read as one pattern. Did you mean two? Then put a comma between them.", pattern=pattern)
        for pattern in [pattern for pattern in unsold if re.search("[; |]", pattern)][:5]
    ]
    hidden = [
        _("%(pattern)s holds a no-break space or an invisible character. Type it again.", pattern=pattern)
        for pattern in [pattern for pattern in parsed.patterns if not pattern.isprintable()][:5]
    ]
    wildcards = [
        _(
            "In %(pattern)s, %(sign)s stands only for itself. The only wildcard is *.",
            pattern=found.string,
            sign=found[0],
        )
        for found in islice(filter(None, map(_OTHER_WILDCARD.search, unsold)), 5)
    ]
    starred = (each for each in parsed.patterns if "*" in each and (fold(each) in sold or re.search(r"\d\*\d", each)))
    stars = [
        _(
            "The * in %(pattern)s stands for any text, so it also matches SKUs such as %(other)s.",
            pattern=pattern,
            other=pattern.replace("*", "*1", 1),
        )
        for pattern in islice(starred, 5)
    ]
    return unclosed + joined + hidden + wildcards + stars
