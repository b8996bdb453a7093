"""The management API's lists at 1,000,000 rows against 10,000."""

from functools import partial

from benchmarks.figures import Figure, in_turns, seconds_for
from benchmarks.installation import installation
from benchmarks.log_grid import fill
from tests.support.api import make_token

LISTS = (
    "emails?",
    "emails?status=sent",
    "emails?store=store-0",
    "emails?q=lee1000123",
    "orders?",
    "orders?store=store-0",
)


def api(postgresql, rows=1_000_000):
    with installation(postgresql) as small:
        few = _second_pages(small, 10_000)
        with installation(postgresql) as large:
            many = _second_pages(large, rows)
            times = {name: in_turns(many[name], few[name], rounds=9) for name in LISTS}
    worst = max(times, key=lambda name: times[name][0] / times[name][1])
    slow, quick = times[worst]
    work = f"The API's lists at {rows:,} rows against 10,000, the worst of {len(LISTS)}"
    yield Figure(work, slow / quick, "×", f"{worst}: {1000 * slow:.0f} and {1000 * quick:.0f} ms", at_most=2)


def _second_pages(site, rows):
    """By list, a function that times the page behind a cursor."""
    fill(rows)
    headers = {"Authorization": f"Bearer {make_token()}"}
    site.serve("web")

    def get(path):
        return site.http.get(f"/api/v1/{path}", headers=headers).raise_for_status()

    cursors = {name: get(f"{name}&limit=1000").json()["next"] or "" for name in LISTS}
    return {name: partial(seconds_for, partial(get, f"{name}&cursor={cursors[name]}")) for name in LISTS}
