"""The manual's links, anchors and images all lead somewhere."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]


def html_of(page):
    return LexborHTMLParser(MarkdownIt().enable("table").render(page.read_text(encoding="utf-8")))


def anchors_of(page):
    """As GitHub makes them: in lower case, without punctuation, and with hyphens for spaces."""
    headings = html_of(page).css("h1, h2, h3, h4, h5, h6")
    return {re.sub(r"[^\w -]", "", heading.text().lower()).replace(" ", "-") for heading in headings}


def local_links(page):
    """Yields the file and the anchor of each link or image that stays inside the project."""
    for element in html_of(page).css("a, img"):
        url = urlsplit(element.attributes.get("href") or element.attributes["src"])
        if not url.scheme:
            yield (page.parent / unquote(url.path or page.name)).resolve(), unquote(url.fragment)


def broken_links(page):
    return [
        f"{page.name} links to {file.name}#{anchor}".rstrip("#")
        for file, anchor in local_links(page)
        if not file.exists() or (anchor and anchor not in anchors_of(file))
    ]


def test_every_link_anchor_and_image_resolves():
    assert [link for page in PAGES for link in broken_links(page)] == []


def test_every_page_and_image_is_linked_from_another_page():
    linked = {file for page in PAGES for file, _ in local_links(page) if file != page.resolve()}
    files = [*(ROOT / "docs").rglob("*.md"), *(ROOT / "docs/images").iterdir()]
    assert [file.name for file in files if file.resolve() not in linked] == []


def test_a_missing_file_anchor_or_image_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# `pm up`, again\n[a](#pm-up-again) [b](#gone) [c](gone.md) ![d](gone.png) `[e](code.md)`")
    assert broken_links(page) == [f"page.md links to {name}" for name in ("page.md#gone", "gone.md", "gone.png")]
