import pytest

from benchmarks.soak.faults import KINDS, kill_worker
from benchmarks.soak.run import soak
from benchmarks.soak.tally import tally
from benchmarks.soak.verdict import Verdict
from tests.support.servers import PostgreSQL

pytestmark = pytest.mark.slow


@pytest.fixture(params=["sqlite", "postgresql"])
def server(request):
    """Its own, since a fault stops it."""
    if request.param == "sqlite":
        yield None
    else:
        with PostgreSQL() as postgresql:
            yield postgresql


def test_one_fault_of_each_kind_causes_no_duplicate_and_no_loss(server):
    verdict = Verdict(*soak(server, faults=len(KINDS) - (not server), workers=2, at_once=5))
    assert verdict.failed == {}
    counts = tally(verdict)
    assert counts["sent"] > counts["orders"]
    for name in ("edits", "answers", "follow-ups arrived", "reminders arrived", "reports", "webhooks"):
        assert counts[name], name
    assert min(counts["doubts by a restore"], counts["doubts by other faults"]) > 0


def test_without_the_hand_off_mark_the_soak_reports_duplicates():
    verdict = Verdict(*soak(None, faults=1, workers=1, marking=False, kinds=[kill_worker]))
    # The second, if an edit cancelled the email before it could go again.
    assert verdict.breaches["duplicates"] or verdict.breaches["arrived without record"]
