"""A store's look, as the values that an email's layout and a buyer's page are drawn with."""

from dataclasses import dataclass
from functools import lru_cache

from babel import Locale

from pm.stores.models import Font, Store

DEFAULT_COLOUR, DEFAULT_BACKGROUND = "#1f4fd8", "#f3f4f6"
INK, WHITE, BLACK = "#1f2933", "#ffffff", "#000000"
DARK_CARD = "#1f2329"
MIN_CONTRAST = 4.5  # WCAG's level AA

# Installed fonts only: Gmail and Outlook load no others.
_FONTS: dict[str, str] = {
    Font.SYSTEM: "-apple-system,'Segoe UI',Roboto,Helvetica,Arial,sans-serif",
    Font.HELVETICA: "'Helvetica Neue',Helvetica,Arial,sans-serif",
    Font.VERDANA: "Verdana,Geneva,sans-serif",
    Font.TREBUCHET: "'Trebuchet MS',Tahoma,sans-serif",
    Font.GEORGIA: "Georgia,'Times New Roman',serif",
    Font.PALATINO: "'Palatino Linotype',Palatino,'Book Antiqua',serif",
}


@dataclass(frozen=True)
class Look:
    """The merchant chooses the surfaces. Each colour of text is worked out, so that it can be read on its surface."""

    language: str
    direction: str
    start: str  # the side on which a line begins
    font: str
    colour: str
    on_colour: str
    link: str
    dark_link: str
    tint: str
    background: str
    on_background: str
    header: str | None
    on_header: str
    header_align: str


def look_of(store: Store, locale: str) -> Look:
    return _look(locale, store.colour, store.background, store.header_colour, store.header_align, store.font)


@lru_cache(maxsize=256)
def _look(
    locale: str, colour: str | None, background: str | None, header: str | None, align: str | None, font: str | None
) -> Look:
    direction = Locale.parse(locale).text_direction
    start = "right" if direction == "rtl" else "left"
    colour, background = colour or DEFAULT_COLOUR, background or DEFAULT_BACKGROUND
    return Look(
        language=locale.replace("_", "-"),
        direction=direction,
        start=start,
        font=_FONTS[font or Font.SYSTEM],
        colour=colour,
        on_colour=text_on(colour),
        link=_readable(colour, WHITE),
        dark_link=_readable(_mixed(colour, WHITE, 0.45), DARK_CARD),
        tint=_mixed(colour, WHITE, 0.94),
        background=background,
        on_background=_readable("#59636e", background),
        header=header,
        on_header=text_on(header) if header else INK,
        header_align="center" if align == "center" else start,
    )


def text_on(surface: str) -> str:
    return WHITE if contrast(WHITE, surface) >= MIN_CONTRAST else _readable(INK, surface)


def contrast(one: str, other: str) -> float:
    darker, lighter = sorted((_luminance(one), _luminance(other)))
    return (lighter + 0.05) / (darker + 0.05)


def _readable(colour: str, surface: str) -> str:
    """The colour, made just as much darker or lighter as the surface needs."""
    extreme = max(BLACK, WHITE, key=lambda each: contrast(each, surface))
    shades = (_mixed(colour, extreme, step / 20) for step in range(20))
    return next((shade for shade in shades if contrast(shade, surface) >= MIN_CONTRAST), extreme)


def _luminance(colour: str) -> float:
    shares = (channel / 255 for channel in _channels(colour))
    red, green, blue = (each / 12.92 if each <= 0.04045 else ((each + 0.055) / 1.055) ** 2.4 for each in shares)
    return float(0.2126 * red + 0.7152 * green + 0.0722 * blue)


def _mixed(colour: str, other: str, share: float) -> str:
    pairs = zip(_channels(colour), _channels(other), strict=True)
    return "#" + bytes(round(own + (theirs - own) * share) for own, theirs in pairs).hex()


def _channels(colour: str) -> bytes:
    return bytes.fromhex(colour[1:] if len(colour) == 7 else "".join(digit * 2 for digit in colour[1:]))
