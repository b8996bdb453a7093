"""What the database says."""

from collections import Counter
from dataclasses import dataclass

from sqlalchemy import exists, func, or_, select

from benchmarks.soak.evidence import REMINDER, Key
from pm.extensions.database import db
from pm.extensions.reason import Reason
from pm.orders.models import Order
from pm.outbox import reasons
from pm.outbox.delivery.tokens import attempt_token
from pm.outbox.history.models import Proof
from pm.outbox.models import AWAITS_RECOUNT, IS_PENDING, Attempt, Email, Mailing, Result, Status
from pm.recalls.figures import Figures
from pm.recalls.models import Recall
from pm.webhooks.models import MessageState, WebhookMessage

_IN_DOUBT = Attempt.result.in_([Result.DOUBTFUL, Result.INTERRUPTED])


@dataclass
class Entry:
    id: int
    key: Key
    status: str
    error: Reason | None = None
    delivery: str | None = None
    token: str | None = None  # of its latest attempt
    doubts: int = 0  # attempts that may have been delivered, even if a report has settled that since
    proofs: int = 0
    restored: bool = False  # a restore put it in doubt, even if it has been resent since


@dataclass
class Log:
    emails: list[Entry]
    messages: dict[str, str]  # the state of each webhook, by its id
    figures: dict[int, dict[str, int]]  # each recall's buyers


def read_log():
    proofs = Counter(db.session.scalars(select(Proof.email_id)))
    doubts = Counter(db.session.scalars(select(Attempt.email_id).where(_IN_DOUBT)))
    restored = set(db.session.scalars(select(Attempt.email_id).where(Attempt.reply == reasons.RESTORED)))
    attempts = select(Attempt.email_id, Attempt.token).order_by(Attempt.id)
    latest = dict(db.session.execute(attempts).all())
    # A worker that had lost its claim may record a failure after another has sent the email.
    handed_over = dict(db.session.execute(attempts.where(Attempt.result != Result.FAILED)).all())
    emails = []
    for email, key in emails_where():
        claim = (handed_over if email.status == Status.SENT else latest).get(email.id)
        token = attempt_token(email.id, claim) if email.attempts and claim else None
        error = email.error and email.error.without_detail()
        history = doubts[email.id], proofs[email.id], email.id in restored
        emails.append(Entry(email.id, key, email.status, error, email.delivery, token, *history))
    messages = dict(db.session.execute(select(WebhookMessage.public_id, WebhookMessage.state)).all())
    figures = {
        id: {name: amount.buyers for name, amount in Figures(id).totals().items()}
        for id in db.session.scalars(select(Recall.id)).all()
    }
    return Log(emails, messages, figures)


def emails_where(*conditions):
    query = select(Email, Order.number).join(Order, Order.id == Email.order_id).where(*conditions).order_by(Email.id)
    return [
        (email, Key(REMINDER if email.trigger == REMINDER else email.rule_name, number))
        for email, number in db.session.execute(query).all()
    ]


def next_email_id():
    return (db.session.scalar(select(func.max(Email.id))) or 0) + 1


def doubts_since(email_id):
    """Without those of a restore."""
    doubts = select(func.count()).where(Attempt.email_id >= email_id, _IN_DOUBT, Attempt.reply != reasons.RESTORED)
    return db.session.scalar(doubts)


def has_work(webhooks=False):
    work = [IS_PENDING, AWAITS_RECOUNT, Mailing.in_progress, Recall.reminder_id.is_not(None)]
    work += [WebhookMessage.state == MessageState.PENDING] * webhooks
    return db.session.scalar(select(or_(*(exists().where(each) for each in work))))
