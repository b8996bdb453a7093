"""What the editor's menu can insert."""

from typing import NamedTuple

from flask_babel import gettext as _

from pm.content.sections.compiling import BODY_WIDTH
from pm.pictures.library import pictures_by_code
from pm.pictures.models import Picture


class Snippet(NamedTuple):
    label: str
    source: str


def snippets(for_email: bool) -> dict[str, list[Snippet]]:
    """Returns the snippets by heading. A block has no documents, invoice or shipment."""
    groups = {
        _("Buyer"): [
            _value(_("First name"), "customer.first_name"),
            _value(_("Last name"), "customer.last_name"),
            _value(_("Full name"), "customer.name"),
            _value(_("Email address"), "customer.email"),
        ],
        _("Matched items"): [
            _list(_("List of the items"), "item in items", "{{ item.qty }} × {{ item.name }}"),
            _value(_("First item's name"), "items.first.name"),
            _value(_("First item's SKU"), "items.first.sku"),
            _value(_("First item's price"), "items.first.price | money"),
            _value(_("First item's total"), "items.first.total | money"),
            _value(_("First item's brand"), "items.first.brand"),
            _value(_("Address of the first item's page"), "items.first.url"),
            _value(_("Address of the first item's picture"), "items.first.image_url"),
        ],
        _("Order"): [
            _value(_("Order number"), "order.number"),
            _value(_("Date and time"), "order.placed_at | datetime"),
            _value(_("Total"), "order.total | money"),
            _value(_("Destination country"), "order.country"),
            _value(_("Address of the buyer's documents"), "order.documents_url"),
            _value(_("Address for answering a recall"), "order.response_url"),
            Snippet(
                _("Link to the buyer's documents"), f'<a href="{{{{ order.documents_url }}}}">{_("Your documents")}</a>'
            ),
            _list(_("List of all lines"), "line in order.lines", "{{ line.qty }} × {{ line.name }}"),
        ],
        _("Store and rule"): [
            _value(_("Store's name"), "store.name"),
            _value(_("Shop's address"), "store.url"),
            _value(_("Rule's name"), "rule.name"),
        ],
    }
    if for_email:
        download = '<a href="{{ document.url }}">{{ document.title }}</a> {{ document.version }}'
        tracking = '{{ parcel.carrier }} <a href="{{ parcel.url }}">{{ parcel.number }}</a>'
        groups[_("Documents, invoice and shipment")] = [
            _list(_("List of the attached documents"), "document in documents", "{{ document.title }}"),
            _list(_("List of links to the documents"), "document in documents", download),
            _value(_("Invoice number"), "invoice.number"),
            _list(_("List of the tracking numbers"), "parcel in shipment.tracking", tracking),
        ]
    if pictures := pictures_by_code().values():
        groups[_("Pictures")] = [_picture(each) for each in pictures]
    return groups


def _picture(picture: Picture) -> Snippet:
    # Outlook on Windows heeds the attribute, and no max-width.
    return Snippet(picture.code, f'<img src="cid:{picture.code}" alt="" width="{min(picture.width, BODY_WIDTH)}">')


def _value(label: str, expression: str) -> Snippet:
    return Snippet(label, "{{ " + expression + " }}")


def _list(label: str, loop: str, entry: str) -> Snippet:
    return Snippet(label, f"<ul>\n{{% for {loop} %}}\n  <li>{entry}</li>\n{{% endfor %}}\n</ul>")
