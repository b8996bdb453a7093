from flask import Blueprint, Response, jsonify, request

from pm.accounts.models import Permission
from pm.matching.patterns import MAX_SKU_LENGTH
from pm.reports.known_values import known_values
from pm.text import storable
from pm.web.access import can, requires

blueprint = Blueprint("conditions", __name__, url_prefix="/conditions")


@blueprint.get("/values")
@requires(Permission.MANAGE)
def values() -> Response:
    field, typed = (storable(request.args.get(name, ""))[:MAX_SKU_LENGTH] for name in ("field", "q"))
    return jsonify(known_values(field, typed, personal=can(Permission.LOG)))
