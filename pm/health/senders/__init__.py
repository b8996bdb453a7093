"""Checks the SPF, DKIM and DMARC records of the senders' domains. Sending never waits for this, or asks it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from flask_babel import gettext as _

from pm.addresses import wire_form
from pm.environment import environment
from pm.errors import UserError
from pm.extensions.database import db
from pm.health.senders import dkim, dmarc, spf
from pm.health.senders.lookup import NoAnswer, Resolver
from pm.health.senders.providers import provider_of
from pm.health.senders.verdict import State, Verdict
from pm.stores.lookup import stores_by_id
from pm.stores.mail_server import server_host
from pm.stores.settings import settings

_RESERVED = re.compile(r"(.*\.)?(example(\.com|\.net|\.org)?|test|localhost)")  # RFC 2606


class Domain(NamedTuple):
    name: str
    verdicts: dict[str, Verdict]  # by SPF, DKIM and DMARC; none for a domain that public DNS cannot have


def sender_domains() -> dict[str, list[str]]:
    """Returns the hosts of the mail servers that send for each."""
    hosts = defaultdict(list)
    for store_id in stores_by_id():
        if address := wire_form(settings(store_id).sender_email or ""):
            hosts[address.rpartition("@")[2].lower()].append(server_host(store_id))
    return hosts


def check_senders(selector: str = "") -> list[Domain]:
    """`selector` names the DKIM key. Without it, the usual ones are tried."""
    if selector and not re.fullmatch(r"[\w-]{1,63}(\.[\w-]{1,63}){0,2}", selector, re.ASCII):
        raise UserError(_("Enter only the selector, which stands before ._domainkey, such as selector1."), "selector")
    domains, resolver = sender_domains(), Resolver()
    db.session.commit()  # no transaction stays open while we wait for the network
    return [Domain(name, dict(_check(resolver, name, hosts, selector))) for name, hosts in domains.items()]


def _check(resolver: Resolver, domain: str, hosts: list[str], selector: str) -> Iterator[tuple[str, Verdict]]:
    if _RESERVED.fullmatch(domain) and not environment().dns_server:
        return
    providers = list(dict.fromkeys(map(provider_of, hosts)))
    for name, check in (
        ("SPF", partial(spf.check, resolver, domain, providers)),
        ("DKIM", partial(dkim.check, resolver, domain, providers, selector)),
        ("DMARC", partial(dmarc.check, resolver, domain)),
    ):
        try:
            yield name, check()
        except NoAnswer as error:
            yield name, Verdict(State.UNKNOWN, _("Could not check: DNS gave no answer for %(name)s.", name=str(error)))
