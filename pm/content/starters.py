"""Templates to start from, in the language of the admin who asks."""

from dataclasses import dataclass
from typing import Any

from flask_babel import gettext as _

_ITEMS = (
    "<ul>\n{% for item in items %}\n  <li>{{ item.qty }} × {{ item.name }} ({{ item.sku }})</li>\n{% endfor %}\n</ul>"
)


@dataclass(frozen=True)
class Starter:
    name: str
    summary: str
    subject: str
    body: str
    settings: dict[str, Any]  # what its words promise, as values of the rule form's fields


def starters() -> dict[str, Starter]:
    return {"safety": _safety_sheet(), "manual": _manual(), "care": _care_guide(), "recall": _recall()}


def first_block() -> str:
    heading = _("Thank you for choosing {{ items.first.name }}")
    advice = _("Please read its instructions before you first use it.")
    return f"<h2>{heading}</h2>\n<p>{advice}</p>\n"


def _safety_sheet() -> Starter:
    body = _email_body(
        _("Please read this before use"),
        _paragraph(_("The safety data sheets for these products from your order {{ order.number }} are attached:")),
        _ITEMS,
        _paragraph(
            _("Each sheet says how to handle, store and dispose of the product, and what to do in an accident.")
        ),
        _paragraph(_("Keep it where you keep the product, and pass it on to everyone who works with it.")),
    )
    summary = _("Gives the buyer the safety data sheets for what they ordered.")
    settings = {"document_kinds": ["safety"]}
    return Starter(
        _("Safety sheet"), summary, _("Safety data sheets for your order {{ order.number }}"), body, settings
    )


def _manual() -> Starter:
    body = _email_body(
        _("Get off to a good start"),
        _paragraph(_("Thank you for your order {{ order.number }}. The instructions for these products are attached:")),
        _ITEMS,
        _paragraph(_("Please read the safety notes before you begin, and keep this email for when you need it again.")),
        _paragraph(_("If a part is missing or a step is unclear, reply to this email and we will help.")),
    )
    summary = _("Puts the instructions in the buyer's inbox before the parcel arrives.")
    settings = {"document_kinds": ["manual"]}
    return Starter(_("Manual"), summary, _("The manual for your {{ items.first.name }}"), body, settings)


def _care_guide() -> Starter:
    body = _email_body(
        _("A little care goes a long way"),
        _paragraph(_("We hope you are enjoying your {{ items.first.name }}. Three habits will help it last:")),
        _steps(
            _("Clean it gently after use, as its label says."),
            _("Let it dry fully before you put it away."),
            _("Store it somewhere dry, away from heat and direct sun."),
        ),
        _paragraph(_("Not sure what is safe for it? Reply to this email and ask us.")),
    )
    summary = _("Helps the product last. Best sent a few days after shipping.")
    settings = {"trigger": "shipment.created", "delay": 5, "delay_unit": "days", "optional": True}
    return Starter(_("Care guide"), summary, _("How to look after your {{ items.first.name }}"), body, settings)


def _recall() -> Starter:
    body = _email_body(
        _("Product safety recall"),
        _paragraph(_("We are recalling these products, which you bought from {{ store.name }}:")),
        _ITEMS,
        "{% comment %}" + _("Say plainly here what the fault is, and what can happen.") + "{% endcomment %}",
        _paragraph(_("We have found a fault that can make them unsafe.")),
        "<h2>" + _("What to do") + "</h2>",
        _steps(
            _("<strong>Stop using the product now</strong>, and keep it out of the reach of children."),
            _("Reply to this email to arrange a free repair, a replacement or a refund."),
            _("If you gave the product to someone else, forward this email to them."),
        ),
        _paragraph(_("We are sorry. Thank you for acting quickly.")),
    )
    summary = _("Tells buyers to stop using a product, and what to do next.")
    settings = {"active": False}  # it is for a mailing to past buyers, not for new orders
    return Starter(_("Recall"), summary, _("Safety recall: stop using your {{ items.first.name }}"), body, settings)


def _email_body(heading: str, *parts: str) -> str:
    greeting = _paragraph(_('Hello {{ customer.first_name | default: "there" }},'))
    closing = _paragraph(_("Kind regards") + "<br>{{ store.name }}")
    return "\n\n".join([f"<h1>{heading}</h1>", greeting, *parts, closing]) + "\n"


def _paragraph(text: str) -> str:
    return f"<p>{text}</p>"


def _steps(*steps: str) -> str:
    return "\n".join(["<ol>", *(f"  <li>{step}</li>" for step in steps), "</ol>"])
