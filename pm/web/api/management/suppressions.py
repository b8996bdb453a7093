"""Addresses that get no mail, and buyers who have opted out of a store's optional mail."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any

from flask import Response
from flask.typing import ResponseReturnValue
from pydantic import Field
from sqlalchemy import Select, select

from pm.accounts.models import Permission
from pm.extensions.database import db
from pm.outbox import actions
from pm.outbox.suppression import Suppression, of_buyer
from pm.stores.fields import check_address
from pm.stores.lookup import store_named
from pm.stores.models import Store
from pm.stores.schema import Codes, Name, Schema, checked
from pm.web.api.management.lists import Paging, filled, filters_of, page, page_of
from pm.web.api.management.reading import Counted, Query, named, read_body, read_query
from pm.web.api.management.replies import WRONG_COUNT, management_blueprint, require_count, shaped
from pm.web.api.management.tokens import require, requires_token
from pm.web.api.management.uploads import UPLOAD, UploadQuery, require_loaded, uploaded
from pm.web.api.operations import Body, Operation
from pm.web.filters.suppressions import EVERYWHERE, SuppressionFilters
from pm.web.http.limits import MOST_OPT_OUTS, accepts

blueprint = management_blueprint("suppressions_api", "/api/v1/suppressions")

_WORDS = {
    "q": "The start of an address.",
    "scope": "all, for entries that stop all mail; or a store's code, for its opt-outs.",
    "cause": "refused, for addresses that the mail server refused.",
}
LiftFilters = filters_of(SuppressionFilters, Query, **_WORDS)
SuppressionList = filters_of(SuppressionFilters, Paging, **_WORDS)


@dataclass(frozen=True)
class SuppressedAddress:
    """With a `store` it is an opt-out of that store's optional mail. `address` is null once the buyer is erased."""

    id: int
    address: str | None
    store: str | None
    reason: str
    created_at: datetime


class NewSuppression(Schema):
    address: Annotated[str, checked(check_address), Field(description="*@example.com stands for a whole domain.")]
    store: str | None = Field(None, description="A code, to stop only that store's optional mail.")
    note: Name = ""


class OptOutFile(UploadQuery):
    store: str = Field("", description="A store's code. Without it, every store.")


@dataclass(frozen=True)
class LoadedOptOuts:
    new: int
    already_there: int


@dataclass(frozen=True)
class Lifted:
    lifted: int


@blueprint.get("")
@requires_token(Permission.LOG)
@Operation(query=SuppressionList, replies={200: page_of(SuppressedAddress)})
def list_suppressions() -> dict[str, Any]:
    """List suppressed addresses and opt-outs, newest first."""
    query = read_query(SuppressionList)
    return page(_matching(query), [Suppression.id], query, lambda rows: _shown([row[0] for row in rows]))


@blueprint.post("")
@requires_token(Permission.LOG)
@Operation(
    takes=Body("The address.", NewSuppression),
    replies={201: Body("The entry.", SuppressedAddress), 200: Body("It was there already.", SuppressedAddress)},
)
def add_suppression() -> ResponseReturnValue:
    """Stop mail to an address."""
    given = read_body(NewSuppression)
    store_id = None if given.store is None else named("store", store_named, given.store).id
    entry = select(Suppression).where(of_buyer(given.address)).filter_by(store_id=store_id)
    if not (was_there := db.session.scalar(entry)):
        actions.add_suppression(given.address, store_id, given.note)
    return _shown([db.first_or_404(entry)])[0], 200 if was_there else 201


@blueprint.delete("/<bigint:id>")
@requires_token(Permission.LOG)
@Operation(parameters={"id": "The entry's `id`."}, replies={204: Body("It is lifted.")})
def lift_suppression(id: int) -> Response:
    """Lift a suppression.

    A buyer's opt-out also needs `manage`.
    """
    if (entry := db.get_or_404(Suppression, id)).store_id:
        require(Permission.MANAGE)
    actions.lift_suppression(entry)
    return Response(status=204)


@blueprint.post("/lift")
@requires_token(Permission.LOG)
@Operation(
    query=LiftFilters,
    takes=Body(WRONG_COUNT, Counted),
    replies={200: Body("They are lifted.", Lifted)},
    problems=(409,),
)
def lift_suppressions() -> dict[str, Any]:
    """Lift all suppressions that the filters find. Opt-outs stay."""
    expected = read_body(Counted).count
    which = Suppression.id.in_(_matching(read_query(LiftFilters)).with_only_columns(Suppression.id).correlate(None))
    count, newest = actions.forecast_lifting(which)
    require_count(expected, count)
    return {"lifted": actions.lift_suppressions(which, newest or 0)}


@blueprint.post("/import")
@requires_token(Permission.LOG, Permission.MANAGE)
@accepts(50)
@Operation(query=OptOutFile, takes=UPLOAD, replies={200: Body("They are committed.", LoadedOptOuts)})
def load_opt_outs() -> dict[str, Any]:
    """Opt out every address in the column email of a CSV or xlsx file."""
    query = read_query(OptOutFile)
    with uploaded(query.name) as (name, file):
        store = named("store", store_named, query.store) if query.store else None
        loaded = actions.import_opt_outs(file, name, store, MOST_OPT_OUTS)
    require_loaded(loaded.findings)
    return shaped(LoadedOptOuts, loaded)


def _matching(query: Any) -> Select[Suppression]:
    scope = query.scope if query.scope in ("", EVERYWHERE) else str(named("scope", store_named, query.scope).id)
    return filled(SuppressionFilters, query, scope=scope).query()


def _shown(entries: Sequence[Suppression]) -> list[dict[str, Any]]:
    codes = Codes()
    return [shaped(SuppressedAddress, each, store=codes.code_of(Store, each.store_id) or None) for each in entries]
