"""Turns Markdown with Liquid into HTML with Liquid.

The source is converted, never the rendered text, so a buyer's name cannot become markup. Meanwhile each piece of Liquid
is swapped for a stand-in word, which Markdown leaves alone.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from html import escape
from itertools import pairwise

from markdown_it import MarkdownIt

# What is never closed runs to the end, which keeps the search linear.
LIQUID = re.compile(
    r"""\{%-?\s*(raw|comment|capture|doc)\b.*?(?:\{%-?\s*end\1\s*-?%\}|\Z) | \{%.*?(?:%\}|\Z) | \{\{.*?(?:\}\}|\Z)""",
    re.DOTALL | re.VERBOSE,
)
_TAG_NAME = re.compile(r"\{%-?\s*(\w+|#)")
_OPENING, _BRANCHES = {"if", "unless", "case", "for", "ifchanged", "tablerow"}, {"else", "elsif", "when"}
_PRINTING = {"raw", "echo", "cycle", "increment", "decrement"}
_ITEM = re.compile(r"[ \t]*(?:[-*+]|\d{1,9}[.)])[ \t]")
_BLOCK_START = re.compile(rf"[ \t]*(?:\n|\Z|#+ |[>|])|{_ITEM.pattern}")
# Without indented code, since authors indent what stands between Liquid's tags.
_PARSERS = {
    html: MarkdownIt("commonmark", {"html": html, "breaks": True}).enable(["table", "strikethrough"]).disable("code")
    for html in (True, False)
}


def markdown_to_html(source: str, with_html: bool = True) -> str:
    """The source must be valid Liquid. Without `with_html`, what looks like HTML stays text."""
    return _converted(source, _PARSERS[with_html].render, has_blocks=True)


def line_to_html(source: str) -> str:
    """Markdown that makes no paragraph."""
    return _converted(source, _PARSERS[False].renderInline)


def text_to_html(source: str) -> str:
    """Plain text with Liquid, for an element or an attribute."""
    return _converted(source, escape)


@dataclass
class _Piece:
    """A piece of Liquid, and the text between it and the next."""

    liquid: str
    text: str
    is_block: bool = False  # it stands between paragraphs, list items or table rows, and not inside a line
    marker: str = ""  # of the list items or table rows that it stands between

    @property
    def tag(self) -> str:
        return name[1] if (name := _TAG_NAME.match(self.liquid)) else ""


def _converted(source: str, convert: Callable[[str], str], has_blocks: bool = False) -> str:
    # It begins with a digit, so that <{{ customer.email }}> is no HTML tag.
    word = "0" + sha256(source.encode()).hexdigest()[:12]
    found = list(LIQUID.finditer(source))
    ends = [*(each.start() for each in found), len(source)]
    pieces = [_Piece("", source[: ends[0]])]
    pieces += (_Piece(each[0], source[each.end() : end]) for each, end in zip(found, ends[1:], strict=True))
    if has_blocks:
        _find_blocks(pieces)
    html = re.sub(r"\{(?=[{%]|" + word + ")", "&#123;", convert(_with_stand_ins(pieces, word)))
    block = rf"{word}b(\d+)x"
    stand_ins = (
        rf"<li>\s*<h1>{block}</h1>\s*</li>",
        rf"<h1>{block}</h1>",
        rf"<tr>\s*<td[^>]*>{block}</td>(?:\s*<td[^>]*></td>)*\s*</tr>",
        rf"(?:(?:[-*+]|\d{{1,9}}[.)]) )?[#|] {block}",  # inside HTML or fenced code, where Markdown made nothing of it
        rf"{word}i(\d+)x",
    )
    return re.sub("|".join(stand_ins), partial(_liquid_of, pieces), html)


def _liquid_of(pieces: list[_Piece], stand_in: re.Match[str]) -> str:
    return pieces[int(stand_in[stand_in.lastindex or 0])].liquid


def _find_blocks(pieces: list[_Piece]) -> None:
    """The tags of one `if` or `for` are all placed alike, so the HTML between them is balanced."""
    open_tags: list[_Piece] = []
    starts_line, before_blocks = True, _before_blocks(pieces)
    for place, piece in enumerate(pieces):
        if piece.tag.startswith("end") or piece.tag in _BRANCHES:
            if open_tags:
                piece.is_block, piece.marker = open_tags[-1].is_block, open_tags[-1].marker
                if piece.tag not in _BRANCHES:
                    open_tags.pop()
        elif piece.tag and piece.tag not in _PRINTING:
            piece.is_block = starts_line and before_blocks[place]
            piece.marker = open_tags[-1].marker if open_tags else ""
            if piece.tag in _OPENING:
                if lines := _enclosed(pieces, place):
                    piece.marker = _marker(lines)
                open_tags.append(piece)
        _, newline, last_line = piece.text.rpartition("\n")
        starts_line = not last_line.strip() and bool(newline or piece.is_block or not place)


def _before_blocks(pieces: list[_Piece]) -> list[bool]:
    """For each, whether only tags follow on its line, or what follows begins a list item, a heading or the like."""
    answers = [bool(_BLOCK_START.match(pieces[-1].text))]
    for following, piece in pairwise(reversed(pieces)):
        if piece.text.strip(" \t"):
            answers.append(bool(_BLOCK_START.match(piece.text + "x")))
        else:
            answers.append(answers[-1] and following.tag not in ("", *_PRINTING))
    return answers[::-1]


def _enclosed(pieces: list[_Piece], start: int) -> list[str]:
    """The lines up to the tag's end tag."""
    depth, texts = 0, []
    for place in range(start, len(pieces)):
        piece = pieces[place]
        depth += (piece.tag in _OPENING) - piece.tag.startswith("end")
        if not depth:
            break
        texts.append(piece.text if piece.tag else "x" + piece.text)
    return [line for line in "".join(texts).splitlines() if line.strip()]


def _marker(lines: list[str]) -> str:
    if all(line.lstrip().startswith("|") for line in lines):
        is_whole_table = any(re.fullmatch(r"[\s|:]*-[\s|:-]*", line) for line in lines)
        return "" if is_whole_table else "|"
    if (first := _ITEM.match(lines[0])) and all(_ITEM.match(line) or line[0] in " \t" for line in lines):
        return first[0]
    return ""


def _with_stand_ins(pieces: list[_Piece], word: str) -> str:
    """A block's stand-in is a heading or a row, since neither takes in the next line."""
    parts = [pieces[0].text]
    for place, piece in enumerate(pieces[1:], start=1):
        if not piece.is_block:
            parts.append(f"{word}i{place}x{piece.text}")
            continue
        parts[-1] = parts[-1].rstrip(" \t").removesuffix("\n")
        text = re.sub(r"\A[ \t]*\n", "", piece.text)
        if piece.marker == "|":
            ends_table = text.strip() and not text.lstrip().startswith("|")
            parts.append(f"\n| {word}b{place}x\n" + "\n" * bool(ends_table) + text)
        else:
            parts.append(f"\n{piece.marker}# {word}b{place}x\n{text}")
    return "".join(parts)
