"""What the statuses in shops' exports say about an order."""

from pm.orders.models import EventType

_WORDS = {
    None: "pending pendingpayment processing onhold holded completed complete paid new open shipped unshipped "
    "partiallyshipped shipping delivered fulfilled partiallyrefunded "
    "zahlungausstehend inbearbeitung inwartestellung wartend abgeschlossen fertiggestellt bezahlt versendet",
    EventType.CANCELLED: "cancelled canceled voided failed trash draft checkoutdraft "
    "storniert abgebrochen fehlgeschlagen entwurf",
    EventType.REFUNDED: "refunded rückerstattet zurückerstattet erstattet",
}
# The event that closed the order, or None for one that counts as sold.
STATUSES = {word: closed_by for closed_by, words in _WORDS.items() for word in words.split()}


def status_key(status: str) -> str:
    """WooCommerce's plugins write `On hold`, `on-hold` or `wc-on-hold`."""
    return "".join(filter(str.isalnum, status.lower().removeprefix("wc-")))
