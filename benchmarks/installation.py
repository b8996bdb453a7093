from contextlib import contextmanager
from tempfile import TemporaryDirectory

from sqlalchemy import event

from pm.app import create_app
from pm.extensions.database import db
from pm.extensions.schema import migrate
from tests.support.builders import make_source, secret_of, set_settings
from tests.support.deployment import Deployment

BEARER = {"Authorization": f"Bearer {secret_of()}", "Content-Type": "application/json"}


@contextmanager
def installation(postgresql, **variables):
    """A deployment on a new database (SQLite without a server), whose application is open in this process too."""
    if postgresql:
        variables["DATABASE_URL"] = postgresql.new_database()
    with TemporaryDirectory() as folder, Deployment(folder, **variables) as deployment:
        deployment.app = create_app(deployment.variables)
        with deployment.app.app_context():
            if postgresql:
                event.listen(db.engine, "connect", _allow_waiting)
            migrate()
            make_source()
            set_settings(sender_email="shop@example.com", batch_size=100_000)
            yield deployment
            db.session.close()
            db.engine.dispose()


def _allow_waiting(connection, _record):
    """A benchmark's own transaction may stay open for minutes, while another database is filled."""
    connection.execute("SET idle_in_transaction_session_timeout = 0")
    connection.commit()
