"""An email with everything needed to send it, so that a connection's thread never needs the database."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from pm import clock
from pm.addresses import address_key
from pm.content.models import Template
from pm.extensions.reason import Reason
from pm.orders.models import Order
from pm.outbox import reasons
from pm.outbox.delivery.tokens import attempt_token, relay_headers
from pm.outbox.models import Result, Status
from pm.outbox.protocol.claims import Claim, HandOff
from pm.outbox.protocol.outcomes import Outcome
from pm.outbox.relay_trouble.refusals import RefusalHistory
from pm.rendering.attachments import AttachedFile
from pm.rendering.context import RenderContext
from pm.rendering.emails import Rendered, RendersEmpty, render_email
from pm.rendering.links import PersonalLinks
from pm.rules.hours import within_hours
from pm.rules.models import CopyMethod, Rule
from pm.sending.mime import EncodedPdf, build_message
from pm.sending.transport import Envelope
from pm.stores.settings import Settings, settings

MAX_RETRY_DELAY = timedelta(hours=24)


def sender_settings(rule: Rule, store_id: int) -> Settings:
    """The store's settings, with the rule's own sender's name and address for replies."""
    usual = settings(store_id)
    if not rule.sender_name and not rule.reply_to:
        return usual
    return replace(usual, sender_name=rule.sender_name or usual.sender_name, reply_to=rule.reply_to or usual.reply_to)


@dataclass(frozen=True)
class PreparedEmail:
    claim: Claim
    rule: Rule
    template: Template
    context: RenderContext
    settings: Settings
    orders: Mapping[int, Order]  # all that its items come from
    diverted_to: str | None
    opt_out_url: str | None
    inert_url: str | None
    refusal_history: RefusalHistory
    notes: Sequence[Reason] = ()  # for the log, once it is sent
    asks_for_reports: bool = False
    pictures: Mapping[str, bytes] | None = None
    spare_links: PersonalLinks | None = None  # for the documents that turn out too large for the relay
    rendered: Rendered | None = None  # for the buyer, if that was done ahead

    def lighter(self, excess: int | None) -> "PreparedEmail | None":
        context = self.context.lighter(self.spare_links, excess)
        return replace(self, context=context, rendered=None) if context else None

    def rendered_ahead(self) -> "PreparedEmail":
        try:
            return self if self.diverted_to else replace(self, rendered=self._render(is_for_buyer=True))
        except Exception:  # its connection meets the same error, and records it
            return self

    def copies(self, method: CopyMethod) -> list[str]:
        # A blind copy is the buyer's own message, whose links would let its reader act as the buyer.
        if self.diverted_to or method != (CopyMethod.COPY if self._is_personal else self.rule.copy_method):
            return []
        distinct = {address_key(address): address for address in self.rule.copy_to}
        return [address for key, address in distinct.items() if key != address_key(self.claim.recipient)]

    def for_buyer(self, pdfs: Sequence[EncodedPdf]) -> tuple[Envelope, list[bytes]]:
        if self.diverted_to:
            return self.for_another(self.diverted_to, pdfs)
        envelope = Envelope(str(self.settings.sender_email), self.claim.recipient, self.copies(CopyMethod.BCC))
        to = (self.context.order.buyer_name, self.claim.recipient)
        return envelope, self._message(to, pdfs, attempt_token(self.claim.id, self.claim.token))

    def for_another(self, address: str, pdfs: Sequence[EncodedPdf]) -> tuple[Envelope, list[bytes]]:
        return Envelope(str(self.settings.sender_email), address), self._message(("", address), pdfs)

    def hand_off(self) -> HandOff:
        return HandOff(self.claim, self.diverted_to, list(self._proofs()))

    def sent(self, reply: str, note: Reason | None) -> Outcome:
        return self._outcome(Status.SENT, Result.ACCEPTED, Reason(reply), note=note, proofs=list(self._proofs()))

    def in_doubt(self, reason: Reason) -> Outcome:
        return self._outcome(Status.FAILED, Result.DOUBTFUL, reason, proofs=list(self._proofs()))

    def failed_for_good(self, reason: Reason, mailbox_refused: bool = False) -> Outcome:
        return self._outcome(Status.FAILED, Result.FAILED, reason, mailbox_refused=mailbox_refused)

    def failed(self, reason: Reason) -> Outcome:
        if self.claim.attempts + 1 >= self.settings.max_attempts:
            return self.failed_for_good(reason)
        delay = min(timedelta(seconds=self.settings.retry_delay * 2**self.claim.attempts), MAX_RETRY_DELAY)
        retry_at = within_hours(self.rule.hours, clock.now() + delay, self.context.store.timezone)
        return self._outcome(Status.PENDING, Result.FAILED, reason, retry_at=retry_at)

    @property
    def _is_personal(self) -> bool:
        return bool(self.opt_out_url or self.context.links)

    def _render(self, is_for_buyer: bool) -> Rendered:
        if is_for_buyer or not self._is_personal:
            return self.rendered or render_email(self.template, self.context, self.opt_out_url)
        return render_email(self.template, self.context.for_another_reader(), self.inert_url)

    def _message(self, to: tuple[str, str], pdfs: Sequence[EncodedPdf], token: str | None = None) -> list[bytes]:
        """Only the buyer's own message has a token."""
        rendered, link = self._render(is_for_buyer=bool(token)), self.opt_out_url if token else self.inert_url
        if rendered.problem:
            raise RendersEmpty(rendered.problem)
        label, headers = f"email-{self.claim.id}", relay_headers(token) if token and self.asks_for_reports else None
        return build_message(
            rendered, self.settings, to, pdfs, label, link, token=token, extra_headers=headers, pictures=self.pictures
        )

    def _outcome(self, status: Status, result: Result, reply: Reason, **details: Any) -> Outcome:
        if self.diverted_to:
            details |= {"diverted_to": self.diverted_to, "note": reasons.DIVERTED.with_detail(self.diverted_to)}
        details |= {"template_id": self.template.id, "template_version": self.template.version}
        return Outcome(self.claim, status, result, reply, order_ids=frozenset(self.orders), **details)

    def _proofs(self) -> Iterator[dict[str, Any]]:
        for order in self.orders.values():
            files: list[AttachedFile | None] = [
                each for each in self.context.attached_files if order.id in each.order_ids
            ]
            for each in files or ([None] if self.claim.bulk or self.rule.keep_proof else []):
                yield {
                    "source_id": order.source_id,
                    "external_id": order.external_id,
                    "order_number": order.number,
                    "number_key": order.number_key,
                    "document": each and each.document and each.document.code,
                    "document_title": each and each.document and each.document.title,
                    "revision_id": each and each.revision and each.revision.id,
                    "revision": each and each.revision and each.revision.number,
                    "version": each and each.revision and each.revision.version,
                    "linked": each and each.linked,
                    "file_name": each and each.file.file_name,
                    "sha256": each and each.file.sha256,
                }
