"""The text part of a message, made from its HTML. The libraries for this take longer than all the rest of a send."""

import re
from collections.abc import Callable, Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

_LINE, _PARAGRAPH = "\ufdd0", "\ufdd1"  # non-characters, which stand for breaks until white space is settled
_PARAGRAPHS = ("p", "h1", "h2", "h3", "h4", "h5", "h6", "ul", "ol", "dl", "table", "blockquote", "pre", "hr")
_LINES = ("div", "tr", "dt", "dd", "section", "article", "header", "footer", "address")
_AROUND = (
    dict.fromkeys(_PARAGRAPHS, (_PARAGRAPH, _PARAGRAPH))
    | dict.fromkeys(_LINES, (_LINE, _LINE))
    | {"td": ("", " "), "th": ("", " "), "br": (_LINE, "")}
)
_BREAKS = re.compile(f"[{_LINE}{_PARAGRAPH}][{_LINE}{_PARAGRAPH} ]*")
_WRAPPED_SOURCE = re.compile(r"[\n\r\t][ \n\r\t]*")
_INVISIBLE = re.compile(r"[\s\xad\u034f\u200b-\u200f\u2060\ufeff]*")
_HIDING = re.compile(
    r"(?:^|;)\s*(?:display\s*:\s*none|visibility\s*:\s*hidden|opacity\s*:\s*0(?![.\d]*[1-9]))"
    r"|^(?=.*(?<![\w-])(?:max-)?height\s*:\s*0(?![.\d]*[1-9]))(?=.*overflow\s*:\s*hidden)",
    re.IGNORECASE | re.DOTALL,
)
_MAY_BE_HIDDEN = "body :is([hidden], template, [style*=none i], [style*=hidden i], [style*=opacity i])"


def is_blank(text: str) -> bool:
    return bool(_INVISIBLE.fullmatch(text))


def remove_hidden(tree: LexborHTMLParser) -> None:
    """Styles must have been inlined."""
    for node in reversed(tree.css(_MAY_BE_HIDDEN)):
        if node.tag == "template" or "hidden" in node.attributes or _HIDING.search(node.attributes["style"] or ""):
            node.decompose()


def shows_target(target: str, label: str) -> bool:
    return not target.startswith("#") and target.removeprefix("mailto:") != label


def html_to_text(html: str, shows: Callable[[str, str], bool] = shows_target) -> str:
    tree = LexborHTMLParser(html)
    remove_hidden(tree)
    for unseen in reversed(tree.css("style, script, [data-html-only]")):
        unseen.decompose()
    for worded in reversed(tree.css("[data-as-text]")):
        worded.replace_with(worded.attributes["data-as-text"] or "")
    text = _WRAPPED_SOURCE.sub(" ", "".join(_pieces(tree.body, shows)) if tree.body else "")
    text = _BREAKS.sub(lambda breaks: "\n\n" if _PARAGRAPH in breaks[0] else "\n", text)
    return "\n".join(line.strip(" ") for line in text.strip().split("\n")) + "\n"


def _pieces(root: LexborNode, shows: Callable[[str, str], bool]) -> Iterator[str]:
    stack: list[LexborNode | str] = [root]
    markers: dict[int, str] = {}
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
        elif tag == "li":
            yield _LINE + markers.get(node.mem_id, "- ")
            stack += [_LINE, *reversed(list(node.iter(include_text=True)))]
        else:
            if tag == "ol":
                markers.update(_numbers(node))
            before, after = ("", _link_target(node, shows)) if tag == "a" else _AROUND.get(tag, ("", ""))
            yield before
            stack += [after, *reversed(list(node.iter(include_text=True)))]


def _numbers(ordered_list: LexborNode) -> Iterator[tuple[int, str]]:
    """Each item's identity, and the number that a browser gives it."""
    items = [child for child in ordered_list.iter() if child.tag == "li"]
    step = -1 if "reversed" in ordered_list.attributes else 1
    number = _integer(ordered_list.attributes.get("start"), len(items) if step < 0 else 1)
    for item in items:
        number = _integer(item.attributes.get("value"), number)
        yield item.mem_id, f"{number}. "
        number += step


def _integer(text: str | None, default: int) -> int:
    return int(text) if text and re.fullmatch(r"-?\d{1,9}", text) else default


def _link_target(link: LexborNode, shows: Callable[[str, str], bool]) -> str:
    target = link.attributes.get("href") or "#"
    return f" ({target})" if shows(target, link.text().strip()) else ""
