"""Templates to start from. Their texts are in starters.toml."""

import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from flask_babel import get_locale
from flask_babel import gettext as _

from pm.content.definition import TemplateDefinition, draft_from
from pm.content.models import Template
from pm.content.sections.translating import translated


@dataclass(frozen=True)
class Starter:
    key: str
    name: str
    summary: str
    settings: dict[str, Any]  # what its words promise, as values of the rule form's fields

    def draft(self, name: str | None = None) -> Template:
        """An unsaved template in the language of the admin who asks, with the other languages as variants."""
        language = locale.language if (locale := get_locale()) else "en"
        return draft_from(Template, {"name": name or self.name, **_entry(self.key, language)})


def starters() -> dict[str, Starter]:
    every = (
        Starter(
            "safety",
            _("Safety sheet"),
            _("Gives the buyer the safety data sheets for what they ordered."),
            {"document_kinds": ["safety"]},
        ),
        Starter(
            "manual",
            _("Manual"),
            _("Puts the instructions in the buyer's inbox before the parcel arrives."),
            {"document_kinds": ["manual"]},
        ),
        Starter(
            "care",
            _("Care guide"),
            _("Helps the product last. Best sent a few days after shipping."),
            {"trigger": "shipment.created", "delay": 5, "delay_unit": "days", "optional": True},
        ),
        Starter(
            "refill",
            _("Refill reminder"),
            _("Offers more after three months, unless they have ordered again."),
            {"delay": 90, "delay_unit": "days", "optional": True, "unless_reordered": True},
        ),
        Starter(
            "recall",
            _("Recall"),
            _("Tells buyers to stop using a product, and what to do next."),
            {"active": False},  # it is for a mailing to past buyers, not for new orders
        ),
    )
    return {each.key: each for each in every}


def first_block() -> tuple[str, str]:
    """The heading and the text that a new block begins with."""
    return (
        _("Thank you for choosing {{ items.first.name }}"),
        _("Please read its instructions before you first use it."),
    )


@cache
def _entry(key: str, language: str) -> dict[str, Any]:
    entry: dict[str, Any] = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))[key]
    variants = {each["locale"]: each for each in entry["variants"]}
    if not (own := variants.pop(language, None)):
        return entry
    sections = TemplateDefinition.parse(entry | {"code": key}).sections or []
    texts = {each.id: {name: each.texts[name] for name in own["texts"].get(each.id, ())} for each in sections}
    english = {"locale": "en", "subject": entry["subject"], "texts": {id: each for id, each in texts.items() if each}}
    return {
        "subject": own["subject"],
        "sections": [each.model_dump() for each in translated(sections, own["texts"])],
        "variants": [english, *variants.values()],
    }
