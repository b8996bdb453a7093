"""Each order has five lines and queues one email. Four clients post to gunicorn, as `pm web` runs it."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from http.client import HTTPConnection
from itertools import count
from pathlib import Path

from benchmarks import bare
from benchmarks.figures import Figure, in_turns, seconds_for
from benchmarks.installation import BEARER, installation
from benchmarks.message import order_placed
from pm.extensions.database import db
from pm.rules.models import Rule
from tests.support.builders import make_rule
from tests.support.servers import free_port, is_listening, wait_until

CLIENTS = 4
_numbers = count()


def intake(postgresql, requests=500, long_requests=12):
    with ExitStack() as stack:
        sites = {
            rules: with_rules(stack.enter_context(installation(postgresql)), rules) for rules in (10, 10_000, 1_000)
        }
        measures = [
            partial(rate, port, requests) for port in (_bare_port(sites[1_000]), *(s.port for s in sites.values()))
        ]
        measures.append(partial(rate, sites[1_000].port, long_requests, orders_each=250))
        alike = _with_alike_patterns(stack.enter_context(installation(postgresql)))
        measures.append(partial(rate, alike.port, long_requests, orders_each=250))
        in_turns(*measures, rounds=1)  # fills the caches
        least, few, many, single, arrays, among_alike = in_turns(*measures)
    yield against("Intake with 1,000 rules, against a bare route", single, least, at_least=0.5)
    yield against("Intake in arrays of 250, against single requests", arrays, single, at_least=4)
    yield against("Intake's time with 10,000 rules, against 10", few, many, at_most=2)
    yield against("Arrays' time with 50,000 patterns of one prefix, against without", arrays, among_alike, at_most=2)


def with_rules(site, rules):
    """One rule matches. Of the others, a third have wildcards: at the end, at the start or in the middle."""
    template_id = make_rule().template_id
    for number in range(rules - 1):
        wildcard = (f"W{number}-*", f"*-W{number}", f"*W{number}*X")[number // 3 % 3]
        skus = f"A{number}, B{number}" if number % 3 else wildcard
        db.session.add(Rule(code=f"rule-{number}", skus=skus, sends_email=True, template_id=template_id))
    db.session.commit()
    site.serve("web")
    return site


def _with_alike_patterns(site):
    """They start as the order's SKUs do, and none of them matches."""
    make_rule("alike", "\n".join(f"SOLV-*{number:04x}~" for number in range(50_000)))
    return with_rules(site, 1_000)


def _bare_port(site):
    bare.events.create(db.engine)
    site.command, port = (sys.executable, "-m", "gunicorn"), free_port()
    options = ("--workers=2", "--threads=4", f"--bind=127.0.0.1:{port}", "--no-control-socket")
    site.start("benchmarks.bare:create_app()", *options, f"--chdir={Path(__file__).parents[1]}")
    wait_until(lambda: is_listening(port), "the bare route")
    return port


def rate(port, requests, orders_each=1, order=order_placed):
    arrays = ([order(next(_numbers)) for _ in range(orders_each)] for _ in range(requests))
    bodies = [json.dumps(events if orders_each > 1 else events[0]).encode() for events in arrays]

    def post_share(client):
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            for body in bodies[client::CLIENTS]:
                connection.request("POST", "/api/v1/events", body, BEARER)
                assert json.load(connection.getresponse())["queued"] == orders_each

    with ThreadPoolExecutor(CLIENTS) as pool:
        return requests * orders_each / seconds_for(lambda: list(pool.map(post_share, range(CLIENTS))))


def against(work, one, other, **target):
    return Figure(work, one / other, "×", f"{one:,.0f} and {other:,.0f} orders a second", **target)
