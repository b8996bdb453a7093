"""Tells a relay's throttling from its refusal of one message or one recipient.

No code means throttling everywhere, and some relays announce a used-up quota with a 5xx, so the words count too.
"""

import re

_CODES = re.compile(
    r"""
    421\b                                 # the service is closing the connection
    | 4\d\d\ \#?4\.(3\.[12]|4\.5)\b       # it is full, takes no messages, or is congested
    | 4\d\d\ 4\.7\.(28|[5-8]\d\d)\b       # the rate limits of Gmail and Microsoft
    | 5\d\d\ 5\.(4\.5|1\.90|7\.23[23])\b  # their daily quotas
    """,
    re.VERBOSE,
)
_OF_ONE_RECIPIENT = re.compile(
    r"^\d+ #?[45]\.2\.[23]\b|gr[ae]y.?list|mailbox|is receiving mail|(this|per|the) recipient"
)
_WORDS = re.compile(
    r"""
    throttl | rate.?limit | too\ (fast|quickly) | slow\ down | too\ much\ mail
    | too\ many\ (messages|e?mails|connections|requests|concurrent)
    | (hourly|daily|monthly|sending|sender|submission|relay|account)\ ((message|e?mail)s?\ )?(quota|limit|rate)
    | (messages|e?mails)\ per\ (second|minute|hour|day|month)
    | credits\ exceeded
    """,
    re.VERBOSE,
)
_SENDERS_QUOTA = re.compile(r"submission\S*quotaexceeded")  # Microsoft's, whatever code and words come with it
_CONNECTIONS = re.compile(r"connections|sessions|concurren|connection (count |rate )?limit")
_ADDRESS = re.compile(r"(?<!\S)\S*@\S*")


def is_throttling(reply: str) -> bool:
    if not re.match(r"[45]\d\d\b", reply):
        return False
    words = _ADDRESS.sub("", reply.lower())  # a buyer may be throttle@example.com
    if _CODES.match(words) or _SENDERS_QUOTA.search(words):
        return True
    return bool(_WORDS.search(words)) and not _OF_ONE_RECIPIENT.search(words)


def limits_connections(reply: str) -> bool:
    return is_throttling(reply) and bool(_CONNECTIONS.search(reply.lower()))
