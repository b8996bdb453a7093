"""Asks DNS for TXT records, within a limit for each question and for all of them together."""

import time

import dns.exception
import dns.name
import dns.resolver

from pm.environment import environment

QUESTION_SECONDS = 3.0
TOTAL_SECONDS = 20.0


class NoAnswer(Exception):
    """It is not known whether the name has a record."""


class Resolver:
    def __init__(self) -> None:
        self._deadline = time.monotonic() + TOTAL_SECONDS

    def texts(self, name: str) -> list[str]:
        seconds = min(QUESTION_SECONDS, self._deadline - time.monotonic())
        if environment().demo_token:
            raise NoAnswer(name)  # its visitors choose the sender
        try:
            answer = _resolver().resolve(name, "TXT", lifetime=seconds, search=False)
        except (dns.resolver.NXDOMAIN, dns.resolver.NoAnswer, dns.name.NameTooLong, dns.exception.SyntaxError):
            return []
        except (dns.exception.DNSException, OSError):
            raise NoAnswer(name) from None
        return [b"".join(record.strings).decode(errors="replace").strip() for record in answer]


def tags_of(record: str) -> dict[str, str]:
    """DKIM and DMARC both write `name=value; name=value`."""
    pairs = (each.partition("=") for each in record.split(";"))
    return {name.strip().lower(): value.strip() for name, _, value in pairs}


def _resolver() -> dns.resolver.Resolver:
    if not (server := environment().dns_server):
        return dns.resolver.Resolver()
    resolver = dns.resolver.Resolver(configure=False)
    resolver.nameservers, resolver.port = [server[0]], server[1]
    return resolver
