"""What an author is warned of on saving a template or a block."""

import re

from flask_babel import gettext as _

from pm.content import sandbox
from pm.content.checks import check_syntax, merge_tags, unknown_variables
from pm.content.models import Block, Template
from pm.content.notices import Notice
from pm.content.sanitising import removed_markup
from pm.pictures.library import codes_in, pictures_by_code, with_addresses

_NOT_WORDS = re.compile(r"\{%(?:(?!\{%|%\}).)*%\}|<[^<>]*>", re.DOTALL)
_LINE_MARKUP = re.compile(r"<(?:p|br|div|li|table|pre|h[1-6]|blockquote|dl)\b|newline_to_br|white-space", re.IGNORECASE)


def content_warnings(content: Template | Block, most: int | None = 10) -> list[str]:
    """Raises a UserError for a text that cannot be parsed."""
    texts = [content.subject if isinstance(content, Template) else "", content.body]
    texts += (text for variant in content.variants for text in (variant.get("subject", ""), variant["body"]))
    names = sorted({name for text in texts for name in unknown_variables(check_syntax(text))})
    tags = sorted({tag for text in texts for tag in merge_tags(text)})
    warnings = [_("There is no variable %(name)s, so it will show as nothing.", name=name) for name in names[:most]] + [
        _("%(tag)s looks like another tool's merge tag, and buyers will see it as it is. Use a variable.", tag=tag)
        for tag in tags[:most]
    ]
    for code in sorted(code for code in codes_in(*content.bodies) if code not in pictures_by_code())[:most]:
        warnings.append(_("There is no picture %(code)s. Upload it, or choose another.", code=code))
    if any(map(has_plain_paragraphs, content.bodies)):
        warnings.append(_("The text is HTML, so its lines will run together. Put each paragraph between <p> and </p>."))
    if isinstance(content, Block):
        return warnings + _block_warnings(texts, _own_html(content))
    return list(Notice.parse(content.notice).warnings()) if content.notice else warnings


def _own_html(block: Block) -> list[str]:
    """The author can change nothing about the HTML of the other kinds of section."""
    if not block.sections:
        return block.bodies
    translations = (texts for variant in block.variants for texts in variant.get("texts", {}).values())
    return [each["html"] for each in (*block.sections, *translations) if "html" in each]


def _block_warnings(texts: list[str], html: list[str]) -> list[str]:
    used = {name for text in texts for name in sandbox.parse(text).analyze().globals}
    warnings = [
        _("Only emails have the variable %(name)s. In a block it will show as nothing.", name=name)
        for name in ("documents", "invoice", "shipment")
        if name in used
    ]
    if removed := sorted({each for text in html for each in removed_markup(with_addresses(text, ""))}):
        warnings.append(
            _("This is removed from the block, to protect your shop's page: %(markup)s", markup=" ".join(removed[:20]))
        )
    return warnings


def has_plain_paragraphs(source: str) -> bool:
    """Whether it has several lines of words, and no markup that would keep them apart."""
    lines = [line for line in _NOT_WORDS.sub("", source).splitlines() if line.strip()]
    return len(lines) > 1 and not _LINE_MARKUP.search(source)
