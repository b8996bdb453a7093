"""Writes sections as HTML with Liquid."""

from collections.abc import Iterable
from urllib.parse import quote_plus

import jinja2

from pm.content.markdown import line_to_html, markdown_to_html, text_to_html
from pm.content.sections.kinds import Section
from pm.pictures.library import pictures_by_code

BODY_WIDTH = 544  # pixels, inside the layout's padding


def compile_sections(sections: Iterable[Section]) -> str:
    macros = _JINJA.get_template("mail/sections.liquid").module
    return "".join(_for_its_products(each, getattr(macros, each.type)(each).strip()) + "\n" for each in sections)


def _for_its_products(section: Section, html: str) -> str:
    if not section.skus:
        return html
    # Encoded, since a string in Liquid has no way to escape a quote.
    return (
        f'{{% assign section_skus = "{quote_plus(section.skus, safe="*")}" | url_decode %}}'
        "{% assign section_items = items | with_sku: section_skus %}"
        f"{{% if section_items.size > 0 %}}{html}{{% endif %}}"
    )


def _width_of(code: str) -> int:
    return min(picture.width, BODY_WIDTH) if (picture := pictures_by_code().get(code)) else BODY_WIDTH


# Square brackets are Jinja's here, which leaves the braces to Liquid. Each text goes through a filter that escapes it.
_JINJA = jinja2.Environment(
    "[%", "%]", "[[", "]]", "[#", "#]", loader=jinja2.PackageLoader("pm"), trim_blocks=True, lstrip_blocks=True
)
_JINJA.filters |= {
    "plain": text_to_html,
    "line": line_to_html,
    "markdown": lambda text: markdown_to_html(text, with_html=False).strip(),
    "width": _width_of,
}
