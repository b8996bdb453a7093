"""What ties a report to an attempt: our token, or the id that the relay gave the message."""

import hmac
import json
import re

_TOKEN = re.compile(r"email-([0-9]{1,18})[.-]([0-9a-f]{24})(?![0-9a-f])", re.IGNORECASE)
_LAST_WORD = re.compile(r"[\s=]<?(?![245]\.\d+\.\d+$)([^\s<>=]{1,255})>?$")


def attempt_token(email_id: int, claim_token: str) -> str:
    """A claim's token is shared by its emails. Hashing it keeps one buyer from working out another's."""
    return f"email-{email_id}.{hmac.digest(claim_token.encode(), b'%d' % email_id, 'sha256')[:12].hex()}"


def find_token(*texts: str | None) -> str | None:
    """The first token in these texts, such as a Message-ID or the value of a relay's header."""
    found = next(filter(None, (_TOKEN.search(text or "") for text in texts)), None)
    return f"email-{int(found[1])}.{found[2].lower()}" if found else None


def email_id_in(token: str) -> int:
    return int(token.removeprefix("email-").partition(".")[0])


def relay_headers(token: str) -> dict[str, str]:
    """Each relay returns its own header in its reports. All are set, since a relay may stand behind another server."""
    return {
        "X-SES-MESSAGE-TAGS": f"pm={token.replace('.', '-')}",  # letters, digits, _ and - only
        "X-PM-Metadata-pm": token,
        "X-SMTPAPI": json.dumps({"unique_args": {"pm": token}}),
        "X-Mailgun-Variables": json.dumps({"pm": token}),
        "X-Mailin-custom": token,
    }


def relay_id_in(reply: str) -> str | None:
    """The id that ends a reply such as `250 Ok ID` or `250 2.0.0 Ok: queued as ID`. An ordinary word is none."""
    found = _LAST_WORD.search(reply.strip())
    return found[1] if found and not (found[1].isalpha() and len(found[1]) < 16) else None
