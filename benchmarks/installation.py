from contextlib import contextmanager
from tempfile import TemporaryDirectory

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
            migrate()
            make_source()
            set_settings(sender_email="shop@example.com", batch_size=100_000)
            yield deployment
            db.session.close()
            db.engine.dispose()
