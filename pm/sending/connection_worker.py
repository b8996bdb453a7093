"""Takes letters to the mail server over one connection."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from pm.content.sandbox import TemplateError
from pm.outbox import reasons
from pm.outbox.models import Status
from pm.outbox.outcomes import Outcome
from pm.outbox.reasons import explained
from pm.rules.models import CopyMethod
from pm.sending.commit_queue import CopyReplies, HandOff, Journal
from pm.sending.mime import EncodedPdf
from pm.sending.outage_policy import excused
from pm.sending.prepared_email import Letter
from pm.sending.preparing import GivenBack
from pm.sending.transport import InDoubt, MailboxRefused, NotSent, TooLarge, Transport, Undeliverable, Withdrawn

logger = logging.getLogger("pm.sending")


@dataclass
class Courier:
    transport: Transport
    journal: Journal

    def deliver(self, letter: Letter, pdfs: Sequence[EncodedPdf]) -> None:
        result = self._attempt(letter, pdfs)
        copies = letter.copies(CopyMethod.COPY)
        if not (copies and isinstance(result, Outcome) and result.status == Status.SENT and result.note):
            self.journal.conclude(result)
            return
        # The buyer's outcome is committed first, so that no trouble with a copy can touch it.
        if not self.journal.confirm(result):
            return
        replies = "\n".join(self._send_copy(letter, pdfs, address) for address in copies)
        self.journal.conclude(CopyReplies(letter.claim, result.note, replies))

    def _attempt(self, letter: Letter, pdfs: Sequence[EncodedPdf]) -> Outcome | GivenBack:
        marked = False

        def mark() -> None:
            nonlocal marked
            marked = marked or self.journal.confirm(HandOff(letter.claim, letter.diverted_to))
            if not marked:
                raise Withdrawn

        try:
            accepted = self.transport.send(*letter.for_buyer(pdfs), before_hand_off=mark)
        except Withdrawn:
            return GivenBack(letter.claim)
        except InDoubt as error:
            return letter.in_doubt(str(error))
        except NotSent as error:
            return _not_sent(letter, error)
        except TemplateError as error:
            return letter.failed(explained(reasons.TEMPLATE_BROKEN, error))
        except Exception as error:
            logger.exception("email=%s order=%s failed unexpectedly", letter.claim.id, letter.claim.order_id)
            self.transport.close()
            if marked:
                return letter.in_doubt(explained(reasons.NO_ANSWER, repr(error)))
            return letter.failed(explained(reasons.UNEXPECTED, repr(error)))
        notes = [explained(reasons.COPY_FAILED, f"{to}, {why}") for to, why in accepted.refused_copies.items()]
        notes += [explained(reasons.COPY_UNCONFIRMED, to) for to in letter.copies(CopyMethod.COPY)]
        return letter.sent(accepted.reply, "\n".join(notes) or None)

    def _send_copy(self, letter: Letter, pdfs: Sequence[EncodedPdf], address: str) -> str:
        try:
            accepted = self.transport.send(*letter.for_another(address, pdfs))
        except NotSent as error:
            return explained(reasons.COPY_FAILED, f"{address}, {error}")
        except Exception as error:
            self.transport.close()
            return explained(reasons.COPY_UNCONFIRMED, f"{address}, {error}")
        return explained(reasons.COPY_SENT, f"{address}, {accepted.reply}")


def _not_sent(letter: Letter, error: NotSent) -> Outcome | GivenBack:
    if given_back := excused(letter, error):
        return given_back
    # A fault of the Test Mode recipient's mailbox is not the buyer's.
    if isinstance(error, TooLarge) or (isinstance(error, Undeliverable) and not letter.diverted_to):
        return letter.failed_for_good(str(error), mailbox_refused=isinstance(error, MailboxRefused))
    return letter.failed(str(error))
