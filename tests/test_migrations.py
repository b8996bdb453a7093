from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import select

from pm.accounts.models import Role
from pm.extensions.database import Model, connection, db
from pm.stores.models import Store


def test_the_migrations_build_exactly_what_the_models_declare(app):
    assert compare_metadata(MigrationContext.configure(connection()), Model.metadata) == []


def test_a_new_database_has_one_store_and_four_roles(app):
    assert db.session.scalars(select(Store.code)).all() == ["default"]
    assert {role.name: set(role.permissions) for role in db.session.scalars(select(Role))} == {
        "admin": {"manage", "manage_delete", "log", "config", "templates", "ops", "users"},
        "editor": {"manage", "templates", "log"},
        "support": {"log"},
        "ops": {"ops", "log"},
    }
