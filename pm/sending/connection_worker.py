"""Sends prepared emails to the mail server over one connection."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from threading import Semaphore

from pm.content.sandbox import TemplateError
from pm.extensions.reason import Reason, joined
from pm.outbox import reasons
from pm.outbox.models import Status
from pm.outbox.protocol.outcomes import Outcome
from pm.rendering.attachments import distinct_files
from pm.rendering.emails import RendersEmpty
from pm.rules.models import CopyMethod
from pm.sending.commit_queue import CommitQueue, CopyReplies
from pm.sending.mime import EncodedPdf, can_carry_reply_to
from pm.sending.outage_policy import may_be_one_connection_too_many, release_at_no_cost
from pm.sending.prepared_email import PreparedEmail
from pm.sending.preparing import Released
from pm.sending.smtp import SmtpTransport
from pm.sending.transport import InDoubt, MailboxRefused, NotSent, TooLarge, Undeliverable, Withdrawn

logger = logging.getLogger("pm.sending")


@dataclass
class ConnectionWorker:
    transport: SmtpTransport
    commit_queue: CommitQueue
    spare_connections: Semaphore  # how many of the run's may give up, so that one is left to report an outage

    def deliver(self, email: PreparedEmail, pdfs: Sequence[EncodedPdf]) -> bool:
        """False if this connection gives up, and leaves the email to another."""
        while isinstance(result := self._attempt(email, pdfs), PreparedEmail):
            attached = {file.sha256 for file in distinct_files(result.context.attached_files)}
            email, pdfs = result, [pdf for pdf in pdfs if pdf.sha256 in attached]
        if may_be_one_connection_too_many(result) and self.spare_connections.acquire(blocking=False):
            return False
        self._conclude(email, pdfs, result)
        return True

    def _conclude(self, email: PreparedEmail, pdfs: Sequence[EncodedPdf], result: Outcome | Released) -> None:
        copies = email.copies(CopyMethod.COPY)
        if not (copies and isinstance(result, Outcome) and result.status == Status.SENT and result.note):
            self.commit_queue.conclude(result)
            return
        # The buyer's outcome is committed first, so that no trouble with a copy can touch it.
        if not self.commit_queue.confirm(result):
            return
        replies = joined([*_notes(email), *(self._send_copy(email, pdfs, address) for address in copies)])
        self.commit_queue.conclude(CopyReplies(email.claim, result.note, replies))

    def _attempt(self, email: PreparedEmail, pdfs: Sequence[EncodedPdf]) -> Outcome | Released | PreparedEmail:
        """Returns a lighter email if the relay finds this one too large."""
        marked = False

        def mark() -> None:
            nonlocal marked
            marked = marked or self.commit_queue.confirm(email.hand_off())
            if not marked:
                raise Withdrawn

        try:
            accepted = self.transport.send(*email.for_buyer(pdfs), before_hand_off=mark)
        except Withdrawn:
            return Released(email.claim)
        except InDoubt as error:
            return email.in_doubt(error.reason)
        except TooLarge as error:
            return email.lighter(error.excess) or _not_sent(email, error)
        except NotSent as error:
            return _not_sent(email, error)
        except RendersEmpty as error:
            return email.failed_for_good(error.reason)
        except TemplateError as error:
            return email.failed(reasons.TEMPLATE_BROKEN.with_detail(error))
        except Exception as error:
            logger.exception("email=%s order=%s failed unexpectedly", email.claim.id, email.claim.order_id)
            self.transport.close()
            if marked:
                return email.in_doubt(reasons.NO_ANSWER.with_detail(repr(error)))
            return email.failed(reasons.UNEXPECTED.with_detail(repr(error)))
        notes = [reasons.COPY_FAILED.with_detail(f"{to}, {why}") for to, why in accepted.refused_copies.items()]
        notes += [reasons.COPY_UNCONFIRMED.with_detail(to) for to in email.copies(CopyMethod.COPY)]
        return email.sent(accepted.reply, joined([*_notes(email), *notes]) or None)

    def _send_copy(self, email: PreparedEmail, pdfs: Sequence[EncodedPdf], address: str) -> Reason:
        try:
            accepted = self.transport.send(*email.for_another(address, pdfs))
        except NotSent as error:
            return reasons.COPY_FAILED.with_detail(f"{address}, {error}")
        except Exception as error:
            self.transport.close()
            return reasons.COPY_UNCONFIRMED.with_detail(f"{address}, {error}")
        return reasons.COPY_SENT.with_detail(f"{address}, {accepted.reply}")


def _notes(email: PreparedEmail) -> Iterator[Reason]:
    yield from email.notes
    if not can_carry_reply_to(email.settings, email.claim.recipient):
        yield reasons.REPLY_TO_LEFT_OUT
    if linked := ", ".join(each.file.file_name for each in email.context.attached_files if each.linked):
        yield reasons.SENT_AS_LINKS.with_detail(linked)


def _not_sent(email: PreparedEmail, error: NotSent) -> Outcome | Released:
    if released := release_at_no_cost(email, error):
        return released
    # A fault of the Test Mode recipient's mailbox is not the buyer's.
    if isinstance(error, TooLarge) or (isinstance(error, Undeliverable) and not email.diverted_to):
        return email.failed_for_good(error.reason, mailbox_refused=isinstance(error, MailboxRefused))
    return email.failed(error.reason)
