"""A client may take minutes to send or fetch, and PostgreSQL ends a transaction that idles for one."""

from io import BytesIO

import pytest

from pm.extensions.database import db
from pm.stores.lookup import stores_by_id
from pm.stores.models import Store
from pm.web.downloads import csv_download
from tests.support.api import Program

pytestmark = pytest.mark.one_database


class WatchedBody(BytesIO):
    in_transaction = None

    def readinto(self, buffer):
        self.in_transaction = self.in_transaction or db.session().in_transaction()
        return super().readinto(buffer)


@pytest.mark.parametrize("kind", ["application/x-www-form-urlencoded", "application/json"])
def test_no_route_reads_a_body_within_a_transaction(app, admin, kind):
    read, token = {}, {"Authorization": f"Bearer {Program(app).token}"}
    for rule in app.url_map.iter_rules():
        if "POST" in rule.methods and rule.endpoint != "sign_in.logout":
            choices = {name: min(getattr(each, "items", ["1"])) for name, each in rule._converters.items()}
            body, query = WatchedBody(b"{}"), "?source=shop" if rule.rule == "/api/v1/serials" else ""
            admin.post(rule.build(choices)[1] + query, input_stream=body, content_type=kind, headers=token)
            read[rule.rule] = body.in_transaction
    assert [path for path, in_transaction in read.items() if in_transaction is not False] == []


def test_no_transaction_is_open_while_a_download_waits_for_its_reader(app):
    def rows():
        for _ in range(600):
            yield [db.session.query(Store).count()]

    with app.test_request_context():
        pieces = [(piece, db.session().in_transaction()) for piece in csv_download("a.csv", ["n"], rows()).response]
    assert "".join(piece for piece, _ in pieces).split() == ["\ufeffn", *[str(len(stores_by_id()))] * 600]
    assert [in_transaction for _, in_transaction in pieces] == [False, False]
