"""SPF (RFC 7208). Which IP address a relay sends from cannot be seen here, so the record is read, and not evaluated."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from flask_babel import gettext as _

from pm.health.senders.lookup import Resolver
from pm.health.senders.providers import Provider
from pm.health.senders.verdict import Record, State, Verdict

MAX_LOOKUPS = 10
_TERM = re.compile(
    r"[-+~?]?(all|(a|mx|ptr)([:/]\S+)?|(include|exists):\S+|ip4:[\d./]+|ip6:[\da-f:./]+)|[a-z][\w.-]*=\S*"
)
_COSTS_A_LOOKUP = re.compile(r"[-+~?]?(a|mx|ptr|include|exists)\b|redirect=")
_LEADS_TO = re.compile(r"(?:[-+~?]?include:|redirect=)([^%]+)")  # a macro depends on the email
_ALL = re.compile(r"[-+~?]?all")


class _Broken(Exception):
    pass


def check(resolver: Resolver, domain: str, providers: Sequence[Provider]) -> Verdict:
    if not (records := _records(resolver, domain)):
        return _with_relays(_("There is no record."), domain, providers)
    if len(records) > 1:
        merged = dict.fromkeys(term for terms in records for term in terms if not _ALL.fullmatch(term))
        return _faulty(
            _("There are several records, so none counts. Replace them with one."), domain, [*merged, "~all"]
        )
    (own,) = records
    if {"all", "+all"} & set(own):
        named_senders = [term for term in own if not _ALL.fullmatch(term)]
        return _with_relays(
            _("The record lets anyone send as this domain. Replace it."), domain, providers, named_senders
        )
    try:
        lookups = list(islice(_lookups(resolver, own), MAX_LOOKUPS + 1))
    except _Broken as error:
        return Verdict(State.FAULTY, _("The record is not valid, because of “%(term)s”.", term=str(error)))
    if len(lookups) > MAX_LOOKUPS:
        return Verdict(
            State.FAULTY, _("The record needs more than 10 DNS lookups. Remove the services you do not use.")
        )
    named = {re.sub(r"^(\+?include:|redirect=)", "", term).rstrip(".") for term in lookups} | {None}
    if lacking := [each for each in providers if each.spf_include not in named and not each.has_own_envelope]:
        added = [f"include:{each.spf_include}" for each in lacking]
        return _faulty(_("The record does not name your relay. Replace it."), domain, [*added, *own])
    words = _("The record is valid: %(record)s", record=" ".join(["v=spf1", *own]))
    if not all(each.spf_include for each in providers):
        words += " " + _("(Whether it covers your mail server cannot be seen from here.)")
    return Verdict(State.OK, words)


def _records(resolver: Resolver, domain: str) -> list[list[str]]:
    """The terms of each."""
    records = (text.lower().split() for text in resolver.texts(domain))
    return [terms[1:] for terms in records if terms[:1] == ["v=spf1"]]


def _lookups(resolver: Resolver, terms: Sequence[str]) -> Iterator[str]:
    """Each term that makes a receiver ask DNS, also in included records. It has no end if they form a loop."""
    if wrong := [term for term in terms if not _TERM.fullmatch(term)]:
        raise _Broken(wrong[0])
    for term in terms:
        if _ALL.fullmatch(term):
            return  # receivers read no further
        if _COSTS_A_LOOKUP.match(term):
            yield term
        if target := _LEADS_TO.fullmatch(term):
            if len(included := _records(resolver, target[1])) != 1:
                raise _Broken(term)
            yield from _lookups(resolver, included[0])


def _with_relays(words: str, domain: str, providers: Sequence[Provider], others: Sequence[str] = ()) -> Verdict:
    """Offers a record that lets the relays send, and the `others`."""
    relays = [f"include:{each.spf_include}" if each.spf_include else "mx" for each in providers]
    if "mx" in relays:
        words += " " + _("This one fits if the server that takes your mail also sends it. If not, ask your relay.")
    return _faulty(words, domain, [*dict.fromkeys([*others, *relays]), "~all"])


def _faulty(words: str, domain: str, terms: Sequence[str]) -> Verdict:
    return Verdict(State.FAULTY, words, Record(domain, " ".join(["v=spf1", *terms])))
