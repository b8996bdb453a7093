"""One application for each database, emptied between tests."""

import contextvars

from flask.testing import FlaskClient
from sqlalchemy import event, select

from pm.app import create_app
from pm.extensions.database import Model, connection, db, is_postgresql
from pm.extensions.schema import migrate


class Client(FlaskClient):
    """Gives each request its own context and transaction, as a server would, though the test has one open."""

    def open(self, *args, **kwargs):
        if outermost := not getattr(self, "_in_request", False):
            db.session.commit()
        self._in_request = True
        try:
            return contextvars.Context().run(super().open, *args, **{"buffered": True} | kwargs)
        finally:
            self._in_request = not outermost


class ReusableApplication:
    def __init__(self, variables):
        self.variables = variables
        self.app = create_app(variables)
        self.app.test_client_class = Client
        self.app.config["TESTING"] = True
        self.config = dict(self.app.config)
        with self.app.app_context():
            if not is_postgresql():  # no test cuts the power, so no commit needs to wait for the disk
                event.listen(db.engine, "connect", lambda sqlite, _: sqlite.execute("PRAGMA synchronous=OFF"))
            migrate()
            tables = Model.metadata.sorted_tables
            self.seed = {table: connection().execute(select(table)).mappings().all() for table in tables}
        self.filled = " UNION ALL ".join(f"SELECT '{each}' WHERE EXISTS (SELECT 1 FROM {each})" for each in tables)

    def reset(self):
        self.app.config.update(self.config)
        for counter in self.config["ENVIRONMENT"].data_dir.glob("send-counter-*"):
            counter.write_text("")  # else the emptied database would look restored
        filled = set(connection().exec_driver_sql(self.filled).scalars())
        for table in reversed(self.seed):
            if table.name in filled:
                connection().execute(table.delete())
        for table, rows in self.seed.items():
            if rows:
                connection().execute(table.insert(), rows)
        db.session.commit()
