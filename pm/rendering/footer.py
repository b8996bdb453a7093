"""A store's footer in a buyer's language. It is text with Markdown's links and emphasis, and nothing else is markup."""

import re
from functools import lru_cache

from markdown_it import MarkdownIt
from markupsafe import Markup

from pm.extensions.language import for_locale
from pm.stores.models import Store

# People paste the links of their shop's footer as HTML. A backslash before it keeps one as text.
_HTML_LINK = re.compile(
    r"""(?<!\\)<a\s[^<>]{0,200}?href=["']([^"'<>\s]+)["'][^<>]{0,200}>([^<>\[\]]+)</a>""", re.IGNORECASE
)
_LINK_TAG = re.compile(r"</?a\b[^>]*>")


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("https://", "http://", "mailto:", "tel:"))


_PARSER = _Parser("zero", {"breaks": True}).enable(["link", "autolink", "emphasis", "newline", "escape"])


def footer_of(store: Store, locale: str, with_links: bool = True, link_colour: str | None = None) -> Markup:
    """The main footer counts as written in the store's language."""
    is_foreign = locale.partition("_")[0] != store.locale.partition("_")[0]
    text = for_locale(store.footers or {}, locale, store.locale, any_region=is_foreign) or store.footer
    return _as_html(text or "", with_links, link_colour)


@lru_cache(maxsize=256)
def _as_html(text: str, with_links: bool, link_colour: str | None) -> Markup:
    html = _PARSER.renderInline(_HTML_LINK.sub(r"[\2](<\1>)", text.strip()))
    if not with_links:
        return Markup(_LINK_TAG.sub("", html))
    return Markup(html.replace("<a ", f'<a style="color:{link_colour}" ') if link_colour else html)
