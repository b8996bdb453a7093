import pytest
from sqlalchemy import event

from pm.extensions.cache import cached
from pm.extensions.database import db


@pytest.mark.one_database
def test_a_reader_gets_what_it_loaded_though_another_stores_an_older_version_meanwhile(app):
    def read_at(version):
        db.session().info["versions"] = {"numbers": version}
        return number()

    @cached("numbers")
    def number(session):
        version = db.session().info["versions"]["numbers"]
        if version == 2:
            session.connection()
            event.listen(session, "after_transaction_end", lambda *_: read_at(1))
        return version

    assert read_at(2) == 2
