"""The question before an email is sent again or stopped."""

from datetime import datetime

from flask import request
from flask_babel import gettext as _
from pydantic import TypeAdapter, ValidationError

from pm import clock
from pm.errors import UserError
from pm.orders.schema import Moment

_MOMENT: TypeAdapter[datetime] = TypeAdapter(Moment)


def asked_at() -> datetime:
    """When the question was first shown. The answer holds for the emails as they stood then."""
    try:
        return _MOMENT.validate_python(request.form.get("asked_at") or clock.now())
    except ValidationError:
        raise UserError(_("Nothing was changed. Go back, reload the page and try again.")) from None
