"""A log of 1,000,000 emails against one of 10,000."""

import time
from functools import partial
from itertools import count

from sqlalchemy import func, select, text

from benchmarks.figures import Figure, cost_of, in_turns, seconds_for
from benchmarks.installation import BEARER, installation
from benchmarks.log_grid import fill
from benchmarks.message import order_placed
from pm.accounts.sessions import open_session
from pm.extensions.database import db
from pm.outbox.models import Email
from pm.outbox.protocol.claiming import claim
from tests.support.admin import make_user, signed_session
from tests.support.builders import make_rule, set_settings
from tests.support.servers import free_port

_numbers = count(2_000_000)


def log(postgresql):
    mail_server = {"SMTP_URL": f"smtp://127.0.0.1:{free_port()}"}  # without one, nothing is claimed
    with installation(postgresql, **mail_server) as small:
        _fill(small, 10_000)
        with installation(postgresql, **mail_server) as large:
            urls = _fill(large, 1_000_000)
            pages = {
                name: in_turns(partial(_load, large, url), partial(_load, small, url), rounds=9)
                for name, url in urls.items()
            }
            worst = max(pages, key=lambda name: pages[name][0] / pages[name][1])
            yield _against(
                f"The log at 1,000,000 rows against 10,000, the worst of {len(urls)} views", *pages[worst], worst
            )
            claims = in_turns(partial(_claim, large), partial(_claim, small), rounds=25)
            yield _against("Claiming a batch, at 1,000,000 rows against 10,000", *claims, "100 emails")
            yield from _long_work(large, "Exporting", "log", "--format", "csv")
            set_settings(log_retention_days=1)
            yield from _long_work(large, "Pruning", "prune")
            assert db.session.scalar(select(func.count()).select_from(Email)) < 50_000


def _fill(site, emails):
    urls = fill(emails)
    make_rule()
    site.http.cookies["pm_session"] = signed_session(site.app, _user_id=open_session(make_user()))
    db.session.execute(text("CHECKPOINT"))
    db.session.commit()
    site.serve("web")
    return urls


def _load(site, url):
    return seconds_for(lambda: site.http.get(url).raise_for_status())


def _claim(site):
    with site.app.app_context():  # which rolls the claim back
        started = time.perf_counter()
        assert len(claim(100, idle=True)) == 100
        return time.perf_counter() - started


def _long_work(site, work, *command):
    waits = []

    def post_order():
        post = partial(site.http.post, "/api/v1/events", json=order_placed(next(_numbers)), headers=BEARER)
        waits.append(seconds_for(lambda: post().raise_for_status()))
        time.sleep(0.05)

    seconds, peak = cost_of(site.start(*command), meanwhile=post_order)
    yield Figure(f"{work} 1,000,000 emails: peak memory", peak, " MB", f"{seconds:.0f} s", at_most=200)
    yield Figure("The slowest order taken in meanwhile", max(waits), " s", f"{len(waits)} orders", at_most=1)


def _against(work, large, small, case):
    return Figure(work, large / small, "×", f"{case}: {1000 * large:.0f} and {1000 * small:.0f} ms", at_most=2)
