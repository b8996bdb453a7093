"""What differs between two versions of a template, in the words of the editor."""

from collections.abc import Iterator, Mapping
from typing import Any

from flask_babel import gettext as _

from pm.content.formats import as_written
from pm.content.models import Template
from pm.web.admin.audit.wording import Detail, as_text
from pm.web.admin.content.section_forms import KIND_NAMES, SectionForm
from pm.web.localisation import NOTHING
from pm.web.names import language_label, store_choices

_Part = tuple[str, str, str]  # a key that is the same in every version, a label and a text


def changes_between(old: Template | None, new: Template) -> list[Detail]:
    before, after = ({key: part for key, *part in _parts(each)} if each else {} for each in (old, new))
    details = (
        Detail(label, before[key][1] if key in before else NOTHING, after[key][1] if key in after else NOTHING)
        for key, (label, _text) in (after | before | after).items()
    )
    return [each for each in details if each.old != each.new]


def _parts(template: Template) -> Iterator[_Part]:
    if template.notice:  # its other texts are written from this
        yield "notice", _("Recall notice"), as_text("notice", template.notice)
        return
    sections = {each["id"]: each for each in template.sections or ()}
    if sections:
        yield "sections", _("Sections"), "\n".join(map(_name_of, sections.values()))
    base = {"subject": template.subject, "body": template.body, "markdown": template.markdown, "texts": sections}
    yield from _texts(as_written(base, template.format), sections)
    for variant in template.variants:
        audience = variant.get("locale") or str(variant["store_id"])
        name = language_label(audience) if "locale" in variant else store_choices().get(audience, _("A deleted store"))
        for key, label, text in _texts(as_written(variant, template.format), sections):
            yield f"{audience}/{key}", f"{name} · {label}", text


def _texts(written: Mapping[str, Any], sections: Mapping[str, Mapping[str, Any]]) -> Iterator[_Part]:
    for name, label in (("subject", _("Subject")), ("body", _("Body"))):
        if written.get(name):
            yield name, label, written[name]
    form = SectionForm()
    for id, fields in written.get("texts", {}).items():
        for name in filter(form.__contains__, fields):
            label = _name_of(sections[id]) + (f" · {form[name].label.text}" if name != "text" else "")
            choices = getattr(form[name], "choices", {})
            yield f"{id}.{name}", label, choices.get(fields[name]) or as_text(name, fields[name])


def _name_of(section: Mapping[str, Any]) -> str:
    """With its id, which tells two of a kind apart."""
    kind = str(KIND_NAMES[section["type"]].label)
    return kind if section["id"] == section["type"] else f"{kind} ({section['id']})"
