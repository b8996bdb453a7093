"""What a recall's buyers have answered, and what has been done for them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from flask import g
from pydantic import Field, StrictInt

from pm.accounts.models import Permission
from pm.errors import UserError, blaming
from pm.extensions.database import db
from pm.recalls import actions, buyers
from pm.recalls.counting import catch_up
from pm.recalls.models import RecallBuyer
from pm.rules.ruleset import rule_named, rules_by_id
from pm.stores.schema import Schema
from pm.web.api.management.lists import Paging, page, page_of
from pm.web.api.management.once import KEY, once
from pm.web.api.management.reading import Counted, named, read_body, read_query
from pm.web.api.management.replies import WRONG_COUNT, management_blueprint, require_count, shaped
from pm.web.api.management.tokens import requires_token
from pm.web.api.operations import Body, Operation
from pm.web.http.limits import HEAD_START

blueprint = management_blueprint("responses_api", "/api/v1/responses")

_GROUPS = {"answered": RecallBuyer.choice.is_not(None), "all": RecallBuyer.id.is_not(None), **buyers.GROUPS}
_ID = {"id": "The buyer's `id` in the list."}


class ResponseList(Paging):
    rule: str = Field("", description="The code of a recall's rule.")
    q: str = Field("", description="A whole order number, address or name.")
    group: str = Field("answered", description=f"One of {', '.join(_GROUPS)}.")


@dataclass(frozen=True)
class AffectedLine:
    id: int
    sku: str | None
    units: int
    units_corrected: int


@dataclass(frozen=True)
class BuyerResponse:
    """A buyer in a recall. `rule` is a code, and null if the rule was deleted."""

    id: int
    rule: str | None
    order: str | None
    order_id: int
    recipient: str
    status: str
    reason: str
    choice: str | None
    responded_at: datetime | None
    units: int
    units_corrected: int
    lines: list[AffectedLine]


class Answer(Schema):
    choice: str


class Correction(Schema):
    units: dict[int, StrictInt] = Field(description="By a line's id, how many of its units are corrected in all.")


class Reminders(Counted):
    rule: str


@dataclass(frozen=True)
class Reminded:
    mailing_id: int | None


_BUYER = Body("The buyer as they now stand.", BuyerResponse)


@blueprint.get("")
@requires_token(Permission.LOG)
@Operation(query=ResponseList, replies={200: page_of(BuyerResponse)})
def list_responses() -> dict[str, Any]:
    """List the buyers who have answered a recall, or another `group` of its buyers."""
    query = read_query(ResponseList)
    if query.group not in _GROUPS:
        raise UserError(f"Use one of: {', '.join(_GROUPS)}.", "group")
    if recall_id := named("rule", rule_named, query.rule).id if query.rule else None:
        catch_up(recall_id, HEAD_START)
    conditions = [_GROUPS[query.group], *([buyers.named(query.q)] if query.q else [])]
    return page(buyers.listed(recall_id), [RecallBuyer.id], query, _responses, *conditions, descending=False)


@blueprint.post("/<bigint:id>/answer")
@requires_token(Permission.MANAGE, Permission.LOG)
@Operation(parameters=_ID, takes=Body("One of the rule's choices.", Answer), replies={200: _BUYER})
def record_answer(id: int) -> dict[str, Any]:
    """Record or change a buyer's answer, such as one given by phone."""
    actions.answer(db.get_or_404(RecallBuyer, id), read_body(Answer).choice, g.caller.name)
    return _response(id)


@blueprint.post("/<bigint:id>/correct")
@requires_token(Permission.MANAGE, Permission.LOG)
@Operation(parameters=_ID, takes=Body("Totals, so a repeat adds nothing.", Correction), replies={200: _BUYER})
def record_correction(id: int) -> dict[str, Any]:
    """Mark a buyer's units as repaired, replaced or refunded."""
    buyer, units = db.get_or_404(RecallBuyer, id), read_body(Correction).units
    if units.keys() - {line.id for line in buyer.lines}:
        raise UserError("Name only the ids of this buyer's lines.", "units")
    with blaming("units"):
        actions.set_corrected(buyer, units, g.caller.name)
    return _response(id)


@blueprint.post("/remind")
@requires_token(Permission.MANAGE, Permission.LOG)
@Operation(
    parameters=KEY,
    takes=Body(WRONG_COUNT, Reminders),
    replies={200: Body("The reminders' mailing, or null if nobody is due.", Reminded)},
    problems=(409,),
)
@once
def send_reminders() -> dict[str, Any]:
    """Mail the buyers of a recall who were reached and have not answered."""
    given = read_body(Reminders)
    catch_up(named("rule", rule_named, given.rule).id, HEAD_START)
    require_count(given.count, actions.count_to_remind(rule := rule_named(given.rule)))
    mailing = actions.remind(rule, g.caller.name)
    return {"mailing_id": mailing and mailing.id}


def _response(id: int) -> dict[str, Any]:
    return _responses(db.session.execute(buyers.listed(None).where(RecallBuyer.id == id)).all())[0]


def _responses(rows: Sequence[Any]) -> list[dict[str, Any]]:
    codes = {id: rule.code for id, rule in rules_by_id().items()}
    return [
        shaped(
            BuyerResponse,
            buyer := row.RecallBuyer,
            rule=codes.get(buyer.recall_id),
            order=row.Order and row.Order.number,
            recipient=row.recipient,
            status=buyers.status_of(buyer),
            reason=buyers.reason_of(row),
            lines=[shaped(AffectedLine, line, sku=line.item["sku"]) for line in buyer.lines],
        )
        for row in rows
    ]
