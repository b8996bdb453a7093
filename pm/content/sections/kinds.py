"""The kinds of section, with their fields and checks. `templates/mail/sections.liquid` has the HTML of each."""

import re
from collections import Counter
from typing import Annotated, Literal, get_args

from flask_babel import gettext as _
from pydantic import AfterValidator, ConfigDict, Field

from pm.content.checks import check_syntax
from pm.content.markdown import LIQUID, markdown_to_html
from pm.errors import UserError
from pm.stores.fields import check_patterns
from pm.stores.schema import ANY_CASE, Schema, Skus, Text, checked
from pm.text import trim

MAX_SECTIONS = 60
MAX_STEP_LINES = 100
ID_PATTERN = r"[A-Za-z0-9_-]{1,40}"
TEXT_FIELDS = ("title", "text", "label", "alt", "url", "html")  # those that a variant can translate

_LINK = re.compile(r"(?:https?://|mailto:|tel:|\{)\S+", re.IGNORECASE)
_HREF = re.compile(r'<a href="([^"]*)"')


def _check_filled(text: str) -> str:
    if not text:
        raise UserError(_("Fill this in, or remove the section."))
    return text


def _check_link(url: str) -> str:
    if url and not _LINK.fullmatch(LIQUID.sub("{}", url)):
        raise UserError(_("Enter an address that begins with https://, mailto: or tel:, or insert a variable."))
    return url


def check_markdown(markdown: str) -> str:
    """A link such as www.example.com leads nowhere from an inbox, and nothing in the preview shows that."""
    for url in _HREF.findall(LIQUID.sub("{}", markdown_to_html(check_syntax(markdown), with_html=False))):
        if not _LINK.fullmatch(url):
            message = _("Give the link (%(url)s) a whole address, such as https://example.com.", url=url[:100])
            raise UserError(message)
    return markdown


def _check_skus(skus: str) -> str:
    if skus:
        check_patterns(skus)
    return skus


def _check_steps(text: str) -> str:
    """Each line becomes a numbered step, so no tag may reach into another line."""
    if len(lines := text.split("\n")) > MAX_STEP_LINES:
        raise UserError(_("Use at most %(most)s lines.", most=MAX_STEP_LINES))
    for number, line in enumerate(lines):
        check_syntax("\n" * number + line)
    return text


_TRIMMED, _NEEDED = AfterValidator(trim), checked(_check_filled)
_Words = Annotated[Text, _TRIMMED, checked(check_syntax)]
_Link = Annotated[_Words, checked(_check_link)]
_Markdown = Annotated[Text, _TRIMMED, _NEEDED, checked(check_markdown)]
_Align = Annotated[Literal["start", "center"], ANY_CASE]


class Section(Schema):
    model_config = ConfigDict(validate_default=True)

    type: str
    id: Annotated[str, Field(pattern=f"^(?:{ID_PATTERN})?$")] = ""  # by which variants name it
    skus: Annotated[Skus, _TRIMMED, checked(_check_skus)] = ""  # shows it only if one of the matched items fits

    @property
    def texts(self) -> dict[str, str]:
        return {name: text for name in TEXT_FIELDS if (text := getattr(self, name, ""))}


class Heading(Section):
    type: Literal["heading"]
    text: Annotated[_Words, _NEEDED] = ""
    size: Annotated[Literal["large", "small", "banner"], ANY_CASE] = "large"
    align: _Align = "start"


class Paragraphs(Section):
    type: Literal["text"]
    text: _Markdown = ""
    align: _Align = "start"


class Picture(Section):
    type: Literal["picture"]
    picture: Annotated[str, Field(pattern=r"^[\w.-]*$"), _NEEDED] = ""
    alt: _Words = ""
    url: _Link = ""
    align: _Align = "start"


class Button(Section):
    type: Literal["button"]
    label: Annotated[_Words, _NEEDED] = ""
    url: Annotated[_Link, _NEEDED] = ""
    align: _Align = "start"


class Products(Section):
    type: Literal["products"]
    title: _Words = ""
    prices: bool = False


class Documents(Section):
    type: Literal["documents"]
    title: _Words = ""
    links: bool = False


class Steps(Section):
    type: Literal["steps"]
    title: _Words = ""
    text: Annotated[_Markdown, checked(_check_steps)] = ""

    @property
    def steps(self) -> list[str]:
        return [re.sub(r"^(?:\d{1,2}[.)]|[-*])\s+", "", line.strip()) for line in self.text.split("\n") if line.strip()]


class WarningBox(Section):
    type: Literal["warning"]
    title: _Words = ""
    text: _Markdown = ""


class Tracking(Section):
    type: Literal["tracking"]
    title: _Words = ""


class Divider(Section):
    type: Literal["divider"]


class Html(Section):
    type: Literal["html"]
    html: Annotated[_Words, _NEEDED] = ""


_Any = Heading | Paragraphs | Picture | Button | Products | Documents | Steps | WarningBox | Tracking | Divider | Html
KINDS: dict[str, type[Section]] = {get_args(kind.model_fields["type"].annotation)[0]: kind for kind in get_args(_Any)}


def _with_ids(sections: list[Section]) -> list[Section]:
    """One without an id is named by its type: `text`, then `text-2`."""
    counts: Counter[str] = Counter()
    for section in sections:
        counts[section.type] += 1
        section.id = section.id or section.type + f"-{counts[section.type]}" * (counts[section.type] > 1)
    if repeated := [id for id, count in Counter(section.id for section in sections).items() if count > 1]:
        raise UserError(f"Two sections have the id {repeated[0]}. Give each its own.")
    return sections


Sections = Annotated[
    list[Annotated[_Any, Field(discriminator="type")]], Field(min_length=1, max_length=MAX_SECTIONS), checked(_with_ids)
]
