"""What the server remembers of posted forms: the reply to each, and the work in those that could not be saved.

Both are in the database, since the second click may reach another host. Both are encrypted with the form's id, which
only the browser has, so neither a new secret nor a buyer's data can be read from a row.
"""

import base64
import json
from datetime import timedelta
from typing import Any

from cryptography.fernet import Fernet
from sqlalchemy import delete, exists, select, update

from pm import clock
from pm.accounts.models import KeptForm, Submission
from pm.extensions.database import connection, db, insert_if_absent, lock, replacing
from pm.extensions.signing import keyed_digest

LONGEST_REQUEST = timedelta(seconds=60)
REPLY_KEPT_FOR = timedelta(minutes=15)
SUBMISSION_KEPT_FOR = timedelta(days=30)
FORM_KEPT_FOR = timedelta(days=1)
FORMS_PER_USER = 10


def begin(key: str, edits: str | None) -> bool:
    """Whether this request may run. It may not if it is a repeat, or while another one edits the same thing."""
    if edits:
        lock([f"editing {edits}"])
    running = exists().where(Submission.edits == edits, Submission.at > clock.now() - LONGEST_REQUEST)
    row = {"key": key, "edits": edits, "at": clock.now()}
    is_free = not (edits and connection().scalar(select(running)))
    is_first = is_free and connection().scalar(insert_if_absent(Submission, returning=("key",)), row) is not None
    db.session.commit()
    return is_first


def finish(key: str, form_id: str, reply: dict[str, Any] | None, keeps_reply: bool = False) -> None:
    """Without a reply the submission is forgotten, and the same request may run again."""
    db.session.rollback()
    if reply is None:
        connection().execute(delete(Submission).filter_by(key=key))
    else:
        finished = {"edits": None, "reply": _seal(reply, form_id), "keeps_reply": keeps_reply}
        connection().execute(update(Submission).filter_by(key=key).values(finished))
    db.session.commit()


def reply_to(key: str, form_id: str) -> dict[str, Any] | None:
    """None while it is worth waiting for. Empty if the reply is no longer kept, or its process died."""
    row = connection().execute(select(Submission).filter_by(key=key)).first()
    db.session.rollback()
    if row and row.reply and (row.keeps_reply or row.at > clock.now() - REPLY_KEPT_FOR):
        return _open(row.reply, form_id)
    return {} if row and row.at < clock.now() - LONGEST_REQUEST else None


def keep_form(form_id: str, user_id: int, work: dict[str, Any]) -> None:
    db.session.rollback()
    row = {"key": key_of(form_id), "user_id": user_id, "at": clock.now(), "work": _seal(work, form_id)}
    connection().execute(replacing(KeptForm, "key"), row)
    newest = select(KeptForm.key).filter_by(user_id=user_id).order_by(KeptForm.at.desc()).limit(FORMS_PER_USER)
    connection().execute(delete(KeptForm).where(KeptForm.user_id == user_id, KeptForm.key.not_in(newest)))
    db.session.commit()


def kept_form(form_id: str, user_id: int) -> dict[str, Any] | None:
    query = select(KeptForm.work).filter_by(key=key_of(form_id), user_id=user_id)
    work = connection().scalar(query.where(KeptForm.at > clock.now() - FORM_KEPT_FOR))
    return _open(work, form_id) if work else None


def discard_form(form_id: str) -> None:
    db.session.rollback()
    connection().execute(delete(KeptForm).filter_by(key=key_of(form_id)))
    db.session.commit()


def prune_submissions() -> None:
    now = clock.now()
    connection().execute(delete(KeptForm).where(KeptForm.at < now - FORM_KEPT_FOR))
    connection().execute(delete(Submission).where(Submission.at < now - SUBMISSION_KEPT_FOR))
    outdated = update(Submission).where(Submission.at < now - REPLY_KEPT_FOR, Submission.reply.is_not(None))
    connection().execute(outdated.filter_by(keeps_reply=False).values(reply=None))


def key_of(text: str) -> str:
    """Keyed, since the text may hold a password."""
    return keyed_digest(f"row {text}").hex()


def _seal(contents: dict[str, Any], form_id: str) -> str:
    return _cipher(form_id).encrypt(json.dumps(contents).encode()).decode()


def _open(sealed: str, form_id: str) -> dict[str, Any]:
    return dict(json.loads(_cipher(form_id).decrypt(sealed)))


def _cipher(form_id: str) -> Fernet:
    return Fernet(base64.urlsafe_b64encode(keyed_digest(f"cipher {form_id}")))
