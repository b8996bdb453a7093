"""Fills a PostgreSQL database with two years of a shop's orders, by SQL alone.

There are 5,000 SKUs in 100 families of 50, such as `F007-12`, and sales are skewed: the best seller is on one line
in 70. A family is spread over the whole ranking, so `TYPICAL_PATTERNS` match about 3% of the lines at any size.
"""

from sqlalchemy import text

from benchmarks.filling import filling
from pm.extensions.database import connection

TYPICAL_PATTERNS = "F007-*, F042-*, F063-*, F001-01, F07-02"  # the last is a typing mistake, which matches nothing
SKUS = 5_000
LINES_IN_FOUR_ORDERS = 10  # of one, two, three and four lines

_ORDERS = """
INSERT INTO orders (
    source_id, store_id, external_id, number, state, loaded, customer_group, locale, currency, total,
    email, first_name, last_name, attributes, placed_at, snapshot_at, stored_at,
    number_key, email_key, name_key, last_name_key
)
SELECT :source, :store, n::text, n::text, CASE WHEN n % 50 = 0 THEN 'cancelled' ELSE 'open' END, false,
    CASE WHEN buyer % 10 = 0 THEN 'trade' ELSE 'retail' END, (ARRAY['en_US', 'de_DE', 'fr_FR'])[1 + buyer % 3],
    'EUR', '49.75', email, 'Ann', 'Lee' || buyer, '{}', at, at, at, n::text, email, 'ann lee' || buyer, 'lee' || buyer
FROM (
    SELECT n, floor(random() ^ 2 * :orders * 0.6)::int AS buyer,
        now() - interval '730 days' * (1 - n::float / :orders) AS at
    FROM generate_series(1, :orders) AS n
) AS drawn, concat('buyer', buyer, '@example.com') AS email
"""

_LINES = """
INSERT INTO order_lines (
    order_id, position, id, sku, parent_sku, name, qty, qty_cancelled, qty_refunded, price, attributes, live,
    sku_key, parent_sku_key, categories
)
SELECT order_id, position, (position + 1)::text, sku, parent_sku, 'Product ' || sku, qty, 0,
    CASE WHEN refunded THEN qty ELSE 0 END, '19.90', '{}', NOT refunded, lower(sku), lower(parent_sku),
    CASE WHEN order_id % 2 = 0 THEN json_build_array('Shop > ' || left(sku, 4)) ELSE '[]' END
FROM (
    SELECT id AS order_id, position, floor(random() ^ 2 * :skus)::int AS rank, 1 + floor(random() ^ 4 * 5) AS qty,
        random() < 0.01 AS refunded
    FROM orders, generate_series(0, external_id::int % 4) AS position
    WHERE source_id = :source ORDER BY id, position LIMIT :lines
) AS drawn, LATERAL (
    SELECT family || '-' || to_char(rank / 100, 'FM00') AS sku, CASE WHEN rank % 5 = 0 THEN family END AS parent_sku
    FROM concat('F', to_char(rank % 100, 'FM000')) AS family
) AS product
"""

_EVENTS = """
INSERT INTO order_events (source_id, external_id, type, ref, outcome, details, received_at, applied_at)
SELECT source_id, external_id, type, ref, 'counted', details, placed_at + after, placed_at + after
FROM orders, LATERAL (VALUES
    ('order.placed', '', NULL, interval '0'),
    ('shipment.created', external_id, json_build_object('id', external_id, 'tracking', json_build_array(), 'lines', (
        SELECT json_agg(json_build_object('line_id', line::text, 'qty', NULL))
        FROM generate_series(1, 1 + external_id::int % 4) AS line
    )), interval '2 days')
) AS event (type, ref, details, after)
WHERE source_id = :source AND placed_at + after <= now() AND (state = 'open' OR type = 'order.placed')
"""

_ORDERS_OF_ONE_LINE = (
    """INSERT INTO orders (
        source_id, store_id, external_id, number, state, loaded, email, first_name, last_name, attributes,
        placed_at, stored_at, number_key, email_key, name_key, last_name_key
    )
    SELECT 1, 1, n::text, n::text, 'open', false, email, 'Ann', 'Lee' || n, '{}', now(), now(),
        n::text, email, 'ann lee' || n, 'lee' || n
    FROM generate_series(1, :orders) AS n, concat('buyer', n, '@example.com') AS email""",
    """INSERT INTO order_lines (
        order_id, position, id, sku, sku_key, name, qty, qty_cancelled, qty_refunded, attributes, live
    )
    SELECT id, 0, '1', 'SKU-' || id % :skus, 'sku-' || id % :skus, 'Product', 1, 0, 0, '{}', true FROM orders""",
)


def fill_with_buyers(orders: int, skus: int) -> None:
    """Each order has a buyer of its own, and one line. The SKUs, from `SKU-0` on, take turns."""
    with filling("orders", "order_lines"):
        for statement in _ORDERS_OF_ONE_LINE:
            connection().execute(text(statement), {"orders": orders, "skus": skus})


def fill_with_orders(lines: int, source_id: int, store_id: int) -> int:
    """Stores that many lines for a source that has no orders yet. Gives the orders' count; they are numbered from 1."""
    orders = -(-lines * 4 // LINES_IN_FOUR_ORDERS)
    values = {"source": source_id, "store": store_id, "orders": orders, "lines": lines, "skus": SKUS}
    with filling("orders", "order_lines", "order_events"):
        for statement in ("SELECT setseed(0.5)", _ORDERS, _LINES, _EVENTS):
            connection().execute(text(statement), values)
    return orders
