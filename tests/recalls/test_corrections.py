from io import BytesIO

import pytest

from pm.extensions.database import db
from pm.recalls.corrections import import_corrections, read_corrections
from pm.recalls.models import Recall
from tests.support.recalls import reported, sent_recall, totals


@pytest.fixture
def upload(mail):
    totals(rule := sent_recall())

    def load(text, encoding="utf-8"):
        rows, findings = read_corrections(BytesIO(text.encode(encoding)))
        assert not findings.problems
        outcomes = import_corrections(db.session.get(Recall, rule.id), "done.csv", rows, "ann@shop.example")
        return [each.row for each in outcomes if each.obstacle], totals(rule).get("corrected")

    return load


def test_an_order_number_alone_marks_all_its_units_once(upload):
    for _ in range(2):
        assert upload("Bestellnummer\r\n#2\r\n 3 \r\n3\r\n99\r\n", "utf-8-sig") == ([5], (1, 3))
    assert (reported()["2"]["units"], reported()["2"]["units_corrected"]) == (3, 2)


@pytest.mark.one_database
def test_units_are_a_total_that_a_file_never_lowers_or_takes_past_the_order(upload):
    assert upload("order;sku;units\n2;solv-5;1\n3;GLUE;1\n4;;2\n") == ([3, 4], (0, 1))
    assert upload("order,units\n2,1\n2,1.0\n1,1\n") == ([], (1, 3))
    assert upload("order,units\n2,1\n") == ([], (1, 3))


@pytest.mark.one_database
def test_a_serial_number_counts_once_over_all_files(upload):
    assert upload("order,serial\n2,A1\n2,a1\n") == ([], (0, 1))
    assert upload("order,serial\n2,A1\n2,A2\n2,A3\n") == ([4], (0, 2))


@pytest.mark.one_database
@pytest.mark.parametrize("units", ["-1", "1.5", "many", "1.000"])
def test_a_file_with_a_count_that_is_no_whole_number_is_refused(app, units):
    assert read_corrections(BytesIO(f"order,units\n2,{units}\n".encode()))[1].problems
