"""The second factor: codes from an authenticator app (TOTP), and recovery codes. Each code works once."""

import hmac
import unicodedata

import pyotp
from flask_babel import gettext as _
from sqlalchemy import delete, func, select, update

from pm import clock
from pm.accounts import audit
from pm.accounts.models import RecoveryCode, User, UserSession
from pm.accounts.sessions import end_sessions
from pm.accounts.sign_in import forget_code_tries, record_failure, spend_code_try
from pm.errors import UserError
from pm.extensions.database import db, execute_counting_rows, lock
from pm.extensions.encryption import decrypt, encrypt, fingerprint
from pm.text import translatable

RECOVERY_CODES = 10
_RECOVERY_LENGTH = 16  # 80 random bits, too many to guess from a plain hash


def new_secret() -> str:
    return pyotp.random_base32()


def app_link(user: User, secret: str) -> str:
    """What the QR code holds."""
    return pyotp.TOTP(secret).provisioning_uri(user.email, issuer_name="Product Messaging")


def switch_on(own: UserSession, secret: str, code: str) -> list[str]:
    """Returns the recovery codes. The user's other sessions end, since they began without a code."""
    user = _locked(own.user)
    if user.has_two_factor:
        raise UserError(_("Two-factor sign-in is on already."))
    if (step := _step_of(_plain(code), secret)) is None:
        raise UserError(_("Enter the code that the app shows now. If it fails again, check the phone's clock."), "code")
    user.encrypted_totp_secret, user.totp_step = encrypt(secret), step
    end_sessions(user, but=own)
    codes = _replace_recovery_codes(user)
    db.session.commit()
    return codes


def switch_off(user: User) -> None:
    """Where the role requires it, the user is next asked to set it up anew."""
    clear(user)
    db.session.commit()


def clear(user: User) -> None:
    user.encrypted_totp_secret = None
    db.session.execute(delete(RecoveryCode).filter_by(user_id=user.id))
    forget_code_tries(user)


def renew_recovery_codes(user: User) -> list[str]:
    codes = _replace_recovery_codes(_locked(user))
    audit.record(translatable("made new recovery codes"), "users", user.email)
    db.session.commit()
    return codes


def recovery_codes_left(user: User) -> int:
    return db.session.execute(select(func.count()).where(RecoveryCode.user_id == user.id)).scalar_one()


def use_code(user: User, typed: str, client: str) -> None:
    """Uses up a code of either kind, or raises. Commits, since a try must count whatever becomes of the request."""
    spend_code_try(user)
    audit.act_as(user.email)
    use = _use_recovery_code if is_recovery_code(typed) else _use_app_code
    if not use(user, _plain(typed)):
        record_failure(user, translatable("entered a wrong code"), client)
        raise UserError(_("This code is wrong, or was used before. Enter the next one."), "code")
    forget_code_tries(user)
    db.session.commit()


def is_recovery_code(typed: str) -> bool:
    return len(_plain(typed)) == _RECOVERY_LENGTH


def _use_app_code(user: User, code: str) -> bool:
    if not user.encrypted_totp_secret or (step := _step_of(code, decrypt(user.encrypted_totp_secret))) is None:
        return False
    # One statement, so that of two requests with the same code only one gets in.
    unused = update(User).where(User.id == user.id, User.totp_step < step)
    return execute_counting_rows(unused.values(totp_step=step)) == 1


def _use_recovery_code(user: User, code: str) -> bool:
    if used := execute_counting_rows(delete(RecoveryCode).filter_by(user_id=user.id, code_hash=fingerprint(code))):
        audit.record(translatable("used a recovery code"), "users", user.email)
    return bool(used)


def _step_of(code: str, secret: str) -> int | None:
    """The half minute that the code belongs to. The phone's clock may be off by one."""
    totp = pyotp.TOTP(secret)
    now = totp.timecode(clock.now())
    steps = (now + 1, now, now - 1)
    return next((step for step in steps if hmac.compare_digest(totp.generate_otp(step).encode(), code.encode())), None)


def _replace_recovery_codes(user: User) -> list[str]:
    codes = [pyotp.random_base32()[:_RECOVERY_LENGTH].lower() for _each in range(RECOVERY_CODES)]
    db.session.execute(delete(RecoveryCode).filter_by(user_id=user.id))
    db.session.add_all(RecoveryCode(user_id=user.id, code_hash=fingerprint(code)) for code in codes)
    return ["-".join(code[at : at + 4] for at in range(0, _RECOVERY_LENGTH, 4)) for code in codes]


def _locked(user: User) -> User:
    lock([f"two-factor {user.id}"])
    db.session.refresh(user)
    return user


def _plain(typed: str) -> str:
    """Apps show a code with a space, and people copy it with whatever is around it."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", typed))).lower()
