from flask import Blueprint
from sqlalchemy import select

from pm.extensions.database import db
from pm.stores.models import Installation
from pm.web.api.problems import answer_with_problems

blueprint = Blueprint("health", __name__)
answer_with_problems(blueprint)


@blueprint.get("/healthz")
def healthz() -> dict[str, str]:
    db.session.execute(select(Installation.id))
    return {"status": "ok"}
