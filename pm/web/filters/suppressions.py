"""The filters of the list of suppressions."""

from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from sqlalchemy import Select, or_, select
from wtforms import SearchField, SelectField

from pm.addresses import address_key
from pm.orders.search import starts_with
from pm.outbox import reasons
from pm.outbox.suppression import Suppression, of_buyer, of_domain
from pm.web.forms import FilterForm
from pm.web.names import store_names

EVERYWHERE = "all"


def scopes() -> dict[str, str]:
    opt_outs = {str(id): _("Optional mail of %(store)s", store=name) for id, name in store_names().items()}
    return {EVERYWHERE: _("All mail")} | opt_outs


def store_id_of(scope: str) -> int | None:
    return None if scope == EVERYWHERE else int(scope)


class SuppressionFilters(FilterForm):
    q = SearchField(_l("Address"))
    scope = SelectField(_l("Applies to"), choices=lambda: {"": _("Any")} | scopes())
    cause = SelectField(_l("Reason"), choices={"": _l("Any"), "refused": _l("Refused by the mail server")})

    def query(self) -> Select[Suppression]:
        used, query = self.read(), select(Suppression)
        if start := address_key(used.get("q", "")):
            # The key finds an address that has been erased.
            query = query.where(or_(starts_with(Suppression.address, start), of_buyer(start), of_domain(start)))
        if "cause" in used:
            query = query.where(Suppression.reason.is_a(reasons.MAILBOX_REFUSED))
        return query.filter_by(store_id=store_id_of(used["scope"])) if "scope" in used else query
