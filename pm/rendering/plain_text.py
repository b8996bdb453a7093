"""The text part of a message, made from its HTML. The libraries for this take longer than all the rest of a send."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

_LINE, _PARAGRAPH = "\ufdd0", "\ufdd1"  # non-characters, which stand for breaks until white space is settled
_PARAGRAPHS = ("p", "h1", "h2", "h3", "h4", "h5", "h6", "ul", "ol", "dl", "table", "blockquote", "pre", "hr")
_LINES = ("div", "tr", "dt", "dd", "section", "article", "header", "footer", "address")
_AROUND = (
    dict.fromkeys(_PARAGRAPHS, (_PARAGRAPH, _PARAGRAPH))
    | dict.fromkeys(_LINES, (_LINE, _LINE))
    | {"li": (_LINE + "- ", _LINE), "td": ("", " "), "th": ("", " "), "br": (_LINE, "")}
)
_BREAKS = re.compile(f"[{_LINE}{_PARAGRAPH}][{_LINE}{_PARAGRAPH} ]*")
_WRAPPED_SOURCE = re.compile(r"[\n\r\t][ \n\r\t]*")


def html_to_text(html: str) -> str:
    tree = LexborHTMLParser(html)
    for unseen in reversed(tree.css("style, script, template, [hidden], [data-html-only]")):
        unseen.decompose()
    text = _WRAPPED_SOURCE.sub(" ", "".join(_pieces(tree.body)) if tree.body else "")
    text = _BREAKS.sub(lambda breaks: "\n\n" if _PARAGRAPH in breaks[0] else "\n", text)
    return "\n".join(line.strip(" ") for line in text.strip().split("\n")) + "\n"


def _pieces(root: LexborNode) -> Iterator[str]:
    stack: list[LexborNode | str] = [root]
    while stack:
        node = stack.pop()
        if isinstance(node, str):
            yield node
        elif (tag := node.tag or "") == "-text":
            yield node.text_content or ""
        elif tag == "pre":
            yield _PARAGRAPH + node.text().replace("\n", _LINE) + _PARAGRAPH
        elif tag == "img":
            yield node.attributes.get("alt") or ""
        else:
            before, after = ("", _link_target(node)) if tag == "a" else _AROUND.get(tag, ("", ""))
            yield before
            stack += [after, *reversed(list(node.iter(include_text=True)))]


def _link_target(link: LexborNode) -> str:
    target = link.attributes.get("href") or "#"
    return "" if target.startswith("#") or target.removeprefix("mailto:") == link.text().strip() else f" ({target})"
