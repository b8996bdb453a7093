"""A route's access by token."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from flask import abort, current_app, g, request

from pm.accounts import audit
from pm.accounts.models import Permission
from pm.accounts.tokens import use_token
from pm.extensions.database import db
from pm.web.access import Access
from pm.web.api.callers import bearer_token, refuse_token, request_body
from pm.web.api.management.reading import Query, is_action, read_query


@dataclass(frozen=True)
class Caller:
    id: int
    name: str  # as the audit trail shows it
    permissions: frozenset[Permission]


def requires_token(permission: Permission, *more: Permission) -> Access:
    """The token's role needs all of these."""
    needed = (permission, *more)
    return Access(needed, needs_user=False, uses_session=False, check_secret=partial(_admit, needed))


def require(*needed: Permission) -> None:
    if missing := [each for each in needed if each not in g.caller.permissions]:
        abort(403, f"This token's role lacks the permission {' and '.join(missing)}.")


def _admit(needed: tuple[Permission, ...]) -> Caller:
    if not (token := use_token(bearer_token())):
        refuse_token("Send a token from “pm token add” in the header Authorization: Bearer TOKEN.")
    g.caller = caller = Caller(token.id, f"token {token.name}", frozenset(filter(token.role.allows, Permission)))
    require(*needed)
    audit.act_as(caller.name)
    db.session.rollback()  # a slow sender must hold no connection
    view: Any = current_app.view_functions[request.endpoint or ""]
    if is_action() and not view.operation.query:
        read_query(Query)  # an action that ignored `?dry_run=1` or `?address=…` would do what was not meant
    if not hasattr(view, "size_limit"):  # a route that takes a file reads it by itself
        request_body()
    return caller
