"""A recall notice, with the elements that Article 36(2) of Regulation (EU) 2023/988 lists.

It is kept with a template, whose subject, body and variants are written from it. So rules, previews and mailings treat
it as any other template.
"""

import re
from collections.abc import Iterator
from typing import Annotated, Any

import jinja2
from babel import Locale
from flask_babel import gettext as _
from markupsafe import Markup, escape
from pydantic import BeforeValidator, Field

from pm.content.models import Variant
from pm.errors import UserError
from pm.extensions.language import catalogue, for_locale
from pm.pictures.library import check_picture
from pm.stores.schema import LocaleName, Name, Schema, Text, checked
from pm.text import translatable, trim

MAX_LENGTH = 4_000
HEADLINE = translatable("Product safety recall")

_TRIMMED = BeforeValidator(lambda value: trim(value) if isinstance(value, str) else value)
_NEEDED = Field(min_length=1)
_Prose = Annotated[Text, Field(max_length=MAX_LENGTH), _TRIMMED]
# The Article's own examples, and their usual neighbours, in English and German.
_PLAYS_DOWN = re.compile(
    r"""\b(?: voluntar(?:y|ily) | precaution(?:ary)? | discretionary | abundance\sof\scaution | rarely | unlikely
    | (?:rare|specific|isolated|exceptional)\s(?:situations?|cases?|circumstances|instances|occasions)
    | (?:low|small|slight|minimal)\srisk
    | no\s(?:(?:reported|known|reports\sof)\s)?(?:accidents?|incidents?|injur(?:y|ies))
    | freiwillig\w* | vorsorglich\w* | vorsichtshalber | vorsichtsma(?:ß|ss)nahme | ermessen | unwahrscheinlich\w*
    | (?:seltenen|bestimmten|besonderen|spezifischen)\s(?:fällen|situationen) | einzelfällen | geringes\srisiko
    | keine\s(?:(?:gemeldeten|bekannten)\s)?(?:unfälle|vorfälle|verletzungen) )\b""",
    re.IGNORECASE | re.VERBOSE,
)


class NoticeText(Schema):
    locale: LocaleName = "en"
    headline: Name = ""  # for a language that has no catalogue
    product: Annotated[Name, _NEEDED]
    brand: Annotated[Name, _NEEDED]
    identifiers: Annotated[_Prose, _NEEDED]
    sold: _Prose = ""
    hazard: Annotated[_Prose, _NEEDED]
    action: _Prose = ""
    remedies: Annotated[_Prose, _NEEDED]
    contact: Annotated[_Prose, _NEEDED]

    @property
    def language_name(self) -> str:
        return Locale.parse(self.locale).display_name or self.locale

    @property
    def title(self) -> str:
        return f"{self.headline or catalogue(self.locale).gettext(HEADLINE)}: {self.product}"


def _check_languages(texts: list[NoticeText]) -> list[NoticeText]:
    if len({text.locale for text in texts}) < len(texts):
        raise UserError(_("The notice already has a text in this language."))
    return texts


class Notice(Schema):
    picture: Text | None = None
    label_picture: Text | None = None  # shows where the batch or serial number is
    published: bool = False
    texts: Annotated[list[NoticeText], Field(min_length=1, max_length=50), checked(_check_languages)]

    def text_for(self, locale: str, store_locale: str) -> NoticeText:
        """The first text serves every language that has none."""
        by_locale = {text.locale: text for text in self.texts}
        return for_locale(by_locale, locale, store_locale, any_region=True) or self.texts[0]

    def html(self, text: NoticeText, for_email: bool = False) -> Markup:
        """For an email it is Liquid source, with styles and the order's number. Otherwise it holds nothing personal."""
        values = {"notice": self, "text": text, "for_email": for_email, "gettext": catalogue(text.locale).gettext}
        return Markup(_JINJA.get_template("mail/notice.html").render(values, headline=HEADLINE))

    def template_columns(self) -> dict[str, Any]:
        for name in ("picture", "label_picture"):
            if code := getattr(self, name):
                check_picture(code, f"notice.{name}")
        variants = [
            Variant(locale=text.locale, subject=text.title.replace("{", '{{ "{" }}'), body=str(self.html(text, True)))
            for text in self.texts
        ]
        return {
            "notice": self.model_dump(exclude_none=True),
            "subject": variants[0]["subject"],
            "body": variants[0]["body"],
            "variants": variants if len(variants) > 1 else [],
        }

    def warnings(self) -> Iterator[str]:
        if not self.picture:
            yield _("Add a picture of the product. The regulation asks for one.")
        for text in self.texts:
            words = " ".join(" ".join(text.model_dump(exclude={"locale"}).values()).split())
            for phrase in dict.fromkeys(each.lower() for each in _PLAYS_DOWN.findall(words)):
                yield _("“%(words)s” may play down the risk, which the regulation forbids. Reword it.", words=phrase)
            if not text.sold:
                yield _("Say when, where and by whom it was sold, if you know (%(locale)s).", locale=text.locale)
            if text.locale.partition("_")[0] != "en" and not getattr(catalogue(text.locale), "files", None):
                yield _(
                    "The fixed words are not translated into %(locale)s, and show in English. Write the headline "
                    "yourself, and say in your own words that buyers must stop using the product and tell others.",
                    locale=text.locale,
                )


def _as_text(value: str) -> Markup:
    """What the author typed stays text, to HTML and to Liquid."""
    return Markup(str(escape(value)).replace("{", "&#123;").replace("\n", "<br>"))


_JINJA = jinja2.Environment(loader=jinja2.PackageLoader("pm"), autoescape=True, trim_blocks=True)
_JINJA.filters["as_text"] = _as_text
