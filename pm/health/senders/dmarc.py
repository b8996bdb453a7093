"""DMARC (RFC 7489)."""

import re

from flask_babel import gettext as _

from pm.health.senders.lookup import Resolver, tags_of
from pm.health.senders.verdict import Record, State, Verdict

_FIRST_RECORD = "v=DMARC1; p=none"  # meets Gmail's and Yahoo's rules, and stops no mail


def check(resolver: Resolver, domain: str) -> Verdict:
    """A domain without a record has that of the nearest domain above it."""
    labels = domain.split(".")
    for name in (".".join(["_dmarc", *labels[start:]]) for start in range(len(labels) - 1)):
        records = [text for text in resolver.texts(name) if re.match(r"[vV] *= *DMARC1 *(;|$)", text)]
        if len(records) > 1:
            return Verdict(State.FAULTY, _("There are several records at %(name)s. Keep only one.", name=name))
        if records and tags_of(records[0]).get("p", "").lower() in ("none", "quarantine", "reject"):
            return Verdict(State.OK, _("The record is valid: %(record)s", record=records[0]))
        if records:
            return Verdict(State.FAULTY, _("The record has no valid policy. Replace it."), Record(name, _FIRST_RECORD))
    return Verdict(State.FAULTY, _("There is no record."), Record(f"_dmarc.{domain}", _FIRST_RECORD))
