from benchmarks.soak.faults import KINDS, kill_worker
from benchmarks.soak.run import soak
from tests.support.servers import PostgreSQL


def test_one_fault_of_each_kind_causes_no_duplicate_and_no_loss_on_postgresql():
    with PostgreSQL(durable=True) as postgresql:
        verdict = soak(postgresql, orders=600, faults=len(KINDS), workers=2)
    assert verdict.breaches == []
    assert verdict.counts["sent"] > 500
    assert verdict.counts["doubts"] > verdict.counts["doubts after a restore"] > 0


def test_nor_on_sqlite():
    verdict = soak(None, orders=560, faults=len(KINDS) - 1, workers=2, seed=2)
    assert verdict.breaches == []
    assert verdict.counts["sent"] > 460


def test_without_the_hand_off_mark_the_soak_reports_duplicates():
    verdict = soak(None, orders=20, faults=1, workers=1, marking=False, kinds=[kill_worker])
    assert any("duplicate, received 2 times" in breach for breach in verdict.breaches)
