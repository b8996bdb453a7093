from flask import Blueprint
from sqlalchemy import select

from pm.extensions.database import db
from pm.web.access import anyone
from pm.web.api.operations import Body, Operation
from pm.web.api.problems import answer_with_problems

blueprint = Blueprint("health", __name__)
answer_with_problems(blueprint)


@blueprint.get("/healthz")
@anyone
@Operation(replies={200: Body("It can.", dict[str, str])}, problems=(503,))
def healthz() -> dict[str, str]:
    """Ask whether the web process can reach the database."""
    db.session.execute(select(1))
    return {"status": "ok"}
