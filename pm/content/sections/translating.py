"""A variant of sections holds only texts, by section and field. The layout is the base text's."""

from collections.abc import Iterable, Mapping, Sequence
from hashlib import sha256
from typing import Any, Literal

from pm.content.markdown import LIQUID
from pm.content.models import Content
from pm.content.sections.kinds import TEXT_FIELDS, Section
from pm.errors import UserError

Texts = Mapping[str, Mapping[str, str]]
State = Literal["missing", "outdated"] | None
SUBJECT = "subject"


def translated(sections: Sequence[Section], texts: Texts) -> list[Section]:
    """A text that is not translated stays as it is in the base. Raises UserError."""
    by_id = {section.id: section for section in sections}
    for id, own in texts.items():
        if id not in by_id:
            raise UserError(f"There is no such section. Their ids are: {', '.join(by_id)}.", f"texts.{id}")
        if unknown := sorted(own.keys() - by_id[id].texts.keys()):
            raise UserError("The section has no such text to translate.", f"texts.{id}.{unknown[0]}")
        try:
            by_id[id] = by_id[id].parse(by_id[id].model_dump() | {name: text for name, text in own.items() if text})
        except UserError as error:
            raise UserError(str(error), f"texts.{id}.{error.field}") from None
    return list(by_id.values())


def base_texts(subject: str | None, sections: Iterable[Mapping[str, Any]]) -> dict[str, str]:
    """All that can be translated, by a key such as `heading.text`."""
    return _by_key(subject, {each["id"]: each for each in sections})


def variant_texts(variant: Mapping[str, Any]) -> dict[str, str]:
    return _by_key(variant.get(SUBJECT), variant.get("texts") or {})


def _by_key(subject: str | None, texts: Texts) -> dict[str, str]:
    keyed = {f"{id}.{name}": own[name] for id, own in texts.items() for name in TEXT_FIELDS if own.get(name)}
    return {SUBJECT: subject} | keyed if subject else keyed


def digest(base_text: str) -> str:
    """A translation keeps this of the text that it was made from, to notice when that changes."""
    return sha256(base_text.strip().encode()).hexdigest()[:8]


def state_of(key: str, base_text: str, text: str, translated_from: str | None) -> State:
    if text:
        return "outdated" if translated_from and translated_from != digest(base_text) else None
    has_words = not key.endswith(".url") and any(map(str.isalpha, LIQUID.sub("", base_text)))
    return "missing" if has_words else None


def left_to_translate(base: Mapping[str, str], variant: Mapping[str, Any]) -> dict[str, State]:
    """By key. A variant for a store may differ in a few texts only, so it misses none."""
    texts, origins = variant_texts(variant), variant.get("translated_from") or {}
    states = {key: state_of(key, text, texts.get(key, ""), origins.get(key)) for key, text in base.items()}
    wanted = ("outdated",) if variant.get("store_id") else ("outdated", "missing")
    return {key: state for key, state in states.items() if state in wanted}


def translation_warnings(content: Content) -> list[str]:
    """For an import. The editor marks each text in its place."""
    base = base_texts(getattr(content, SUBJECT, None), content.sections) if content.sections else {}
    return [
        f"variants[{place}]: Translate {', '.join(f'{key} ({state})' for key, state in left.items())}."
        for place, variant in enumerate(content.variants)
        if (left := left_to_translate(base, variant))
    ]
