from benchmarks.log_grid import fill
from pm.extensions import paging
from pm.outbox.history import log
from pm.outbox.models import Email
from pm.web.filters import log as filters
from pm.web.widgets import grid, long_grid
from tests.support.builders import ago
from tests.support.plans import queries_of, work_of

EMAILS = 10_000


def test_no_filter_search_or_chunk_of_an_export_reads_much_of_the_log(admin, monkeypatch):
    urls = fill(EMAILS)
    for module in (grid, long_grid, filters):
        monkeypatch.setattr(module, "MAX_ROWS", 5)
    for name, url in urls.items():
        with queries_of("emails") as queries:
            assert bool(admin.get(url).html.css(".email-grid")) == (name != "no such order"), name
        assert max(work_of(*query) for query in queries) < EMAILS / 5, name

    monkeypatch.setattr(paging, "CHUNK", 100)
    with queries_of("emails") as queries:
        assert len(list(log.entries(Email.status == "sent", Email.created_at > ago(days=30)))) > 3_000
    assert work_of(*queries[len(queries) // 2]) < 2 * work_of(*queries[1])
