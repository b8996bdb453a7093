"""Work on many stored orders: explaining, backtesting, loading them and mailing their buyers."""

import csv
from functools import partial

from sqlalchemy import func, select, text

from benchmarks.figures import Figure, cost_of, in_turns, peak_megabytes, seconds_for
from benchmarks.installation import installation
from benchmarks.stored_orders import TYPICAL_PATTERNS, fill_with_buyers, fill_with_orders
from pm.extensions.database import db
from pm.mailings import actions
from pm.orders.models import OrderLine
from pm.outbox.models import IS_PENDING, Email, Mailing
from pm.reports.backtest import backtest
from pm.reports.explain import explain
from pm.reports.order_lookup import find_orders
from pm.rules.models import Rule
from pm.stores.lookup import source_named
from tests.support.builders import make_rule
from tests.support.mailings import queued
from tests.support.servers import Redis, wait_until

ROUNDS = 5


def insight(postgresql):
    with installation(postgresql) as small:
        _render_ahead(10_000)
        with installation(postgresql) as large:
            rule = _render_ahead(1_000_000)
            times = in_turns(partial(_explain, large), partial(_explain, small), rounds=25)
            basis = "{:.1f} and {:.1f} ms, with 100 rules".format(*(1000 * each for each in times))
            yield Figure(
                "Explaining an order, at 1,000,000 lines against 10,000", times[0] / times[1], "×", basis, at_most=2
            )
            (seconds,) = in_turns(lambda: seconds_for(lambda: backtest(rule)))
            basis = f"{backtest(rule).orders:,} orders match"
            yield Figure("A backtest on 1,000,000 lines", seconds, " s", basis, at_most=2)


def loading(postgresql):
    costs = {}
    for lines in (100_000, 1_000_000):
        with installation(postgresql) as site:
            costs[lines] = cost_of(site.start("orders", "import", _file(site, lines), "--source", "shop"))
            assert _count(OrderLine) == lines
    (small, _), (large, peak) = costs.values()
    basis = f"{large:.0f} and {small:.0f} s"
    yield Figure("Loading 1,000,000 lines against 100,000, time for each", large / small / 10, "×", basis, at_most=1.25)
    yield Figure("Its peak memory", peak, " MB", "CSV, an order's rows far apart", at_most=300)


def mailing(postgresql):
    (small, early), (large, late) = (_mail_past_buyers(postgresql, buyers) for buyers in (10_000, 100_000))
    basis = f"{large:.0f} and {small:.1f} s, as RQ jobs"
    yield Figure(
        "Queueing for 100,000 buyers against 10,000, time for each", large / small / 10, "×", basis, at_most=1.25
    )
    yield Figure("Its peak memory, against 10,000", late / early, "×", f"{late:.0f} and {early:.0f} MB", at_most=1.1)


def audience(postgresql, sizes=(10_000, 1_000_000), buyers=1_000):
    with installation(postgresql) as small:
        among_few = _prepared_mailings(small, sizes[0], buyers)
        with installation(postgresql) as large:
            many, few = in_turns(_prepared_mailings(large, sizes[1], buyers), among_few, rounds=ROUNDS)
    work = f"Counting, checking and queueing for {buyers:,} buyers, among {sizes[1]:,} orders against {sizes[0]:,}"
    yield Figure(work, many / few, "×", f"{many:.2f} and {few:.2f} s", at_most=2)


def _prepared_mailings(site, orders, buyers):
    """Each round mails other buyers, from all over the table."""
    fill_with_buyers(orders, skus=orders // buyers)
    rule_ids = iter([make_rule(f"rule-{number}", f"SKU-{number}").id for number in range(ROUNDS)])

    def measure():
        with site.app.app_context():
            seconds = seconds_for(partial(queued, rule := db.session.get_one(Rule, next(rule_ids))))
            assert db.session.scalar(select(func.count()).where(Email.rule_id == rule.id, IS_PENDING)) == buyers
            return seconds

    return measure


def _render_ahead(lines):
    source = source_named("shop")
    fill_with_orders(lines, source.id, source.store_id)
    for family in range(99):
        make_rule(f"family-{family}", f"F{family:03}-*")
    return make_rule("typical", TYPICAL_PATTERNS)


def _explain(site):
    with site.app.app_context():
        return seconds_for(lambda: explain(find_orders("777")[0]))


def _file(site, lines):
    """Each order has two lines, half the file apart, and a buyer of its own."""
    with (path := site.folder / "orders.csv").open("w", newline="") as file:
        csv.writer(file).writerow(["order", "email", "sku", "qty", "name", "date", "first_name", "last_name"])
        csv.writer(file).writerows(
            [order, f"buyer{order}@example.com", f"SOLV-{row % 997}", 1, "Solvent", "2026-03-31 12:00", "Ann", "Lee"]
            for row in range(lines)
            for order in [1 + row % (lines // 2)]
        )
    return path


def _mail_past_buyers(postgresql, buyers):
    with Redis() as redis, installation(postgresql, REDIS_URL=redis.url) as site:
        site.start("scheduler")
        worker = site.start("worker")
        site.run("orders", "import", _file(site, 2 * buyers), "--source", "shop")
        db.session.execute(text("ANALYZE"))
        planned = actions.plan(make_rule(), None, None, outdated=False)

        def has_walked():
            db.session.commit()
            return not db.session.scalar(select(Mailing.in_progress))

        wait_until(has_walked, "the count", seconds=600)
        assert actions.confirm(planned, "the benchmark")
        seconds = seconds_for(lambda: wait_until(has_walked, "the queueing", seconds=600))
        assert _count(Email) == buyers
        return seconds, peak_megabytes(worker.pid)


def _count(model):
    return db.session.scalar(select(func.count()).select_from(model))
