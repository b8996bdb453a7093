"""A large email log, made by SQL alone, and the pages to time on it.

The data is uneven, as a real log is: one rule was retired long ago, one store is small, most failures date from one
outage, and the Pending emails are the newest. An index that only suits evenly spread rows is slow on it.
"""

from datetime import timedelta

from sqlalchemy import text

from benchmarks.filling import filling
from pm import clock
from pm.extensions.database import db, is_postgresql
from pm.rules.models import Rule
from pm.stores.models import Store

DAYS, RULES, STORES = 90, 20, 4
ORDERS_OF_A_BUYER = 4

_ORDERS = """
WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < :count),
buyers AS (SELECT n, 1000000 + n * CAST(7919 AS bigint) % :buyers AS buyer, {moment} AS moment FROM numbers)
INSERT INTO orders (id, source_id, store_id, external_id, number, number_key, state, loaded, attributes, placed_at,
                    stored_at, email, email_key, first_name, last_name, name_key, last_name_key)
SELECT n, 1, :first_store + CASE WHEN n % 100 = 0 THEN 3 ELSE n % 3 END, '' || n, '' || (100000000 + n),
       '' || (100000000 + n), 'open', false, '{{}}', moment, moment, 'buyer' || buyer || '@example.com',
       'buyer' || buyer || '@example.com', 'Ann Mae', 'Lee' || buyer, 'ann mae lee' || buyer, 'lee' || buyer
FROM buyers
"""
_NAME_KEYS = "INSERT INTO order_name_keys (order_id, position, key) SELECT id, 0, 'mae ' || last_name_key FROM orders"
_LINES = """
INSERT INTO order_lines (order_id, position, id, sku, sku_key, name, qty, qty_cancelled, qty_refunded, attributes, live)
SELECT id, 0, '1', 'SKU-' || (id % :rules), 'sku-' || (id % :rules), 'Product', 1, 0, 0, '{}', true FROM orders
"""
_EMAILS = """
WITH planned AS (
    SELECT id, store_id, email, placed_at, CASE WHEN id <= :count / 50 THEN 0 ELSE 1 + id % :rules END AS rule,
           CASE WHEN id > :count - :count / 100 THEN 'pending'
                WHEN id BETWEEN :count / 10 AND :count / 8 OR id % 997 = 0 THEN 'failed'
                WHEN id % 101 = 0 THEN 'cancelled' ELSE 'sent' END AS status
    FROM orders
)
INSERT INTO emails (rule_id, rule_name, store_id, order_id, bulk, trigger, items, recipient, recipient_key, corrected,
                    forced, expired_leases, status, attempts, error, created_at, scheduled_at, sent_at, finished_at)
SELECT :first_rule + rule, 'Rule ' || rule, store_id, id, false, 'order.placed', {items}, email, email, false, false,
       0, status, CASE status WHEN 'sent' THEN 1 WHEN 'failed' THEN 3 ELSE 0 END,
       CASE status WHEN 'failed' THEN 'The mail server could not be reached'
                   WHEN 'cancelled' THEN 'The order was cancelled' END,
       placed_at, placed_at, CASE WHEN status = 'sent' THEN placed_at END,
       CASE WHEN status <> 'pending' THEN placed_at END
FROM planned ORDER BY id
"""
_ITEM = "'order_id', id, 'line_id', '1', 'sku', 'SKU-' || rule, 'name', 'Product ' || rule, 'qty', 1"
_ITEMS = {"postgresql": f"json_build_array(json_build_object({_ITEM}))", "sqlite": f"json_array(json_object({_ITEM}))"}
_MOMENT = {
    "postgresql": "to_timestamp(:start + n * :step)",
    "sqlite": "strftime('%Y-%m-%d %H:%M:%f', :start + n * :step, 'unixepoch') || '000'",
}


def fill(count: int) -> dict[str, str]:
    """Puts `count` orders, each with an email, into the application's database, which must have none yet.

    Gives the URLs to time, by name. From 10,000 emails on, each shows as many rows whatever the count.
    """
    stores = [Store(code=f"store-{number}", name=f"Store {number}") for number in range(STORES)]
    rules = [Rule(code=f"rule-{number}", name=f"Rule {number}", skus=f"SKU-{number}") for number in range(RULES)]
    db.session.add_all([*stores, *rules])
    db.session.flush()
    span = timedelta(days=DAYS)
    sizes = {"count": count, "buyers": count // ORDERS_OF_A_BUYER, "rules": RULES - 1}
    times = {"start": (clock.now() - span).timestamp(), "step": span.total_seconds() / count}
    values = sizes | times | {"first_store": stores[0].id, "first_rule": rules[0].id}
    with filling("orders", "order_lines", "order_name_keys", "emails"):
        db.session.execute(text(_ORDERS.format(moment=_MOMENT[db.engine.name])), values)
        db.session.execute(text(_NAME_KEYS))
        db.session.execute(text(_LINES), values)
        db.session.execute(text(_EMAILS.format(items=_ITEMS[db.engine.name])), values)
        if is_postgresql():
            db.session.execute(text("SELECT setval('orders_id_seq', :count)"), sizes)
    return _urls(rules, stores)


def _urls(rules: list[Rule], stores: list[Store]) -> dict[str, str]:
    early, late = ((clock.now() - timedelta(days=days)).date() for days in (80, 75))
    queries = {
        "newest": "",
        "oldest": "sort=created",
        "page 100": "page=100",
        "sorted by recipient": "sort=recipient",
        **{status: f"status={status}" for status in ("pending", "sent", "failed", "cancelled")},
        "a busy rule": f"rule={rules[1].id}",
        "a retired rule": f"rule={rules[0].id}",
        "a large store": f"store={stores[0].id}",
        "a small store": f"store={stores[-1].id}",
        "some old days": f"since={early}&until={late}",
        "failed on those days": f"status=failed&since={early}&until={late}",
        "sent by a rule": f"status=sent&rule={rules[1].id}",
        "an order": "q=100000500",
        "an address": "q=buyer1000123@example.com",
        "a name": "q=lee1000123",
        "an address, sent": "q=buyer1000123@example.com&status=sent",
        "no such order": "q=999",
    }
    return {name: f"/log?{query}".removesuffix("?") for name, query in queries.items()}
