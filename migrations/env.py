from contextlib import nullcontext

from alembic import context
from flask import has_app_context

from pm.extensions.database import Model, UtcDateTime, connection


def render_item(kind, item, _context):
    """Migrations name SQLAlchemy's types only, so that later changes to ours cannot alter them."""
    return "sa.DateTime(timezone=True)" if kind == "type" and isinstance(item, UtcDateTime) else False


def own_application():
    from pm.app import create_app

    return create_app().app_context()


with nullcontext() if has_app_context() else own_application():
    context.configure(connection(), target_metadata=Model.metadata, render_item=render_item, render_as_batch=True)
    context.run_migrations()  # `pm migrate` commits, once it has checked the result
