"""DKIM (RFC 6376). The relay signs, and DNS cannot list a domain's keys, so a key is found only by its selector."""

import base64
from collections.abc import Sequence

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPublicKey
from cryptography.hazmat.primitives.serialization import load_der_public_key
from flask_babel import gettext as _

from pm.health.senders.lookup import Resolver, tags_of
from pm.health.senders.providers import Provider
from pm.health.senders.verdict import State, Verdict

MIN_BITS = 1024  # RFC 8301


def check(resolver: Resolver, domain: str, providers: Sequence[Provider], selector: str) -> Verdict:
    """With several relays, each needs a key."""
    choices = [(selector,)] if selector else [each.selectors for each in providers]
    verdicts = [_best_key(resolver, domain, selectors) for selectors in choices]
    if len(found := [each for each in verdicts if each]) == len(verdicts):
        return next((each for each in found if each.state != State.OK), found[0])
    advice = _("Switch on DKIM at your relay, and add the records that it shows you.")
    if selector:
        name = f"{selector}._domainkey.{domain}"
        words = _("There is no key at %(name)s.", name=name)
        return Verdict(State.FAULTY, f"{words} {advice}")
    words = _("Could not check: no key has one of the usual selectors. If you have a key, give its selector.")
    return Verdict(State.UNKNOWN, f"{words} {advice}")


def _best_key(resolver: Resolver, domain: str, selectors: Sequence[str]) -> Verdict | None:
    verdict = None
    for name in (f"{selector}._domainkey.{domain}" for selector in selectors):
        for tags in map(tags_of, resolver.texts(name)):
            if _is_usable(tags):
                return Verdict(State.OK, _("There is a key at %(name)s.", name=name))
            if "p" in tags:
                words = _("The key at %(name)s is withdrawn, cut off or too short. Publish a new one.", name=name)
                verdict = Verdict(State.FAULTY, words)
    return verdict


def _is_usable(tags: dict[str, str]) -> bool:
    try:
        content = base64.b64decode(tags.get("p", ""))
        if tags.get("k") == "ed25519":
            return len(content) == 32
        return isinstance(key := load_der_public_key(content), RSAPublicKey) and key.key_size >= MIN_BITS
    except (ValueError, UnsupportedAlgorithm):
        return False
