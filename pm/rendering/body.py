"""Turns the HTML that an author wrote into a piece that is safe to put inside the layout.

The body is parsed and styled as a document of its own. So its open tags end with it, and the styles that are inlined
never reach the layout.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import css_inline
from markupsafe import Markup
from selectolax.lexbor import LexborHTMLParser

from pm.content.sandbox import TemplateError
from pm.rendering.plain_text import is_blank, remove_hidden

MAX_DEPTH = 1_000  # of HTML elements: the inliner recurses, and a full stack would end the whole process

_INLINER = css_inline.CSSInliner(load_remote_stylesheets=False, keep_style_tags=True)
_PLAINTEXT = re.compile(r"(<|</)plaintext(?![\w-])", re.IGNORECASE)  # the one element that no tag can close
_CSS_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_CSS_MARK = re.compile(r"""\\.|"[^"\n]*"|'[^'\n]*'|url\([^()]*\)|[{};]""")
_STATE = re.compile(r":(?:hover|focus|active|visited)")


@dataclass(frozen=True)
class Body:
    html: Markup
    attributes: dict[str, str]  # of its own <body>, for the element that stands in for that
    css: Markup  # the rules that cannot be inlined
    is_empty: bool


def read_body(html: str, base_css: str) -> Body:
    """Takes a fragment or a whole document. Raises TemplateError."""
    html = f"<!doctype html><style>{base_css}</style>" + _PLAINTEXT.sub(r"\1pre", html.lstrip("\ufeff"))
    if html.count("<") > MAX_DEPTH and LexborHTMLParser(html).css_first(">".join("*" * MAX_DEPTH)):
        raise TemplateError(ValueError(f"the HTML is nested deeper than the limit of {MAX_DEPTH}; close its tags"))
    tree = LexborHTMLParser(_INLINER.inline(html))
    css = ""
    for node in reversed(tree.css("style, script, title, meta, link, base")):
        if node.tag == "style":
            css = _rules_to_keep(node.text()) + css
        node.decompose()
    if not (body := tree.body) or not body.parent:  # a frameset
        return Body(Markup(), {}, Markup(), is_empty=True)
    inherited = body.parent.attributes | body.attributes
    attributes = {name: value for name in ("class", "dir", "lang", "style") if (value := inherited.get(name))}
    content = body.inner_html or ""
    remove_hidden(tree)
    is_empty = is_blank(body.text()) and not body.css_first("img")
    return Body(Markup(content), attributes, Markup(css), is_empty)


@lru_cache(maxsize=64)
def _rules_to_keep(css: str) -> str:
    kept = []
    for rule in _rules(_CSS_COMMENT.sub("", css)):
        if rule.startswith("@"):
            kept.append(rule)
        elif states := [each for each in rule.partition("{")[0].split(",") if _STATE.search(each)]:
            # Only an important declaration wins against an inlined one.
            declarations = (each[:-1].strip() for each in _rules(rule.partition("{")[2][:-1] + ";"))
            important = (each.removesuffix("!important").rstrip() + " !important" for each in declarations if each)
            kept.append(f"{','.join(states).strip()} {{ {'; '.join(important)} }}")
    return "".join(f"{rule}\n" for rule in kept).replace("</", "<\\/")


def _rules(css: str) -> Iterator[str]:
    """Splits a style sheet into its rules, or a rule's block into its declarations. Each keeps its last character."""
    start = depth = 0
    for mark in _CSS_MARK.finditer(css):
        depth = max(depth + (mark[0] == "{") - (mark[0] == "}"), 0)
        if not depth and mark[0] in ("}", ";"):
            yield css[start : mark.end()].strip()
            start = mark.end()
