"""The field behind the builder. It posts a `when` as JSON, in the shape of the set-up file."""

import json
import re
from typing import Any

from flask_babel import gettext as _
from wtforms import Field, ValidationError
from wtforms.widgets import HiddenInput

from pm.errors import UserError
from pm.matching.fields import FIELDS, ITEM_ATTRIBUTE, ORDER_ATTRIBUTE, field_named
from pm.stores.when import MAX_DEPTH, check_products, check_when

_OFTEN_USED = ("item.category", "item.brand", "item.tag", ITEM_ATTRIBUTE + "lot", ITEM_ATTRIBUTE + "serial")


class WhenField(Field):
    """Its data is the checked rows. What was posted is shown again as it was, so that a mistake can be mended."""

    widget = HiddenInput()
    max_depth = MAX_DEPTH
    data: list[dict[str, Any]]
    wrong_row = ""  # its number, such as 2.1

    def __init__(self, label: Any, items_only: bool = False, **kwargs: Any) -> None:
        super().__init__(label, default=list, **kwargs)
        self.items_only = items_only

    def process_formdata(self, valuelist: list[Any]) -> None:
        if not valuelist:
            return
        try:
            self.data = check_when(json.loads(str(valuelist[0]) or "[]"), items_only=self.items_only)
        except UserError as error:
            self.wrong_row = ".".join(str(int(each) + 1) for each in re.findall(r"\[(\d{1,9})\]", error.field or ""))
            numbered = _("Condition %(number)s: %(problem)s", number=self.wrong_row, problem=error)
            raise ValueError(numbered if self.wrong_row else str(error)) from None
        except (ValueError, RecursionError):
            raise ValueError(_("The conditions could not be read. Load the page again.")) from None

    def _value(self) -> str:
        return str(self.raw_data[0]) if self.raw_data else json.dumps(self.data, ensure_ascii=False)

    def facts(self) -> dict[str, list[tuple[str, str, str]]]:
        """The name, label and kind of each fact on offer, under its heading."""
        fields = filter(None, map(field_named, dict.fromkeys([*_OFTEN_USED, *FIELDS])))
        offered = [
            (each.name, each.label(_), "number" if each.is_number else "attribute" if each.is_attribute else "text")
            for each in fields
        ]
        offered.append((ITEM_ATTRIBUTE, _("an attribute of the item"), "attribute"))
        offered.append((ORDER_ATTRIBUTE, _("an attribute of the order"), "attribute"))
        of_item = [each for each in offered if each[0].startswith("item.")]
        of_order = [each for each in offered if each not in of_item]
        return {_("Item"): of_item} | ({} if self.items_only else {_("Order"): of_order})


def names_products(form: Any, skus: Field) -> None:
    """A validator for the SKUs. While the conditions have a mistake, it is open whether SKUs are needed."""
    try:
        if skus.data.strip() or not form.when.process_errors:
            check_products(skus.data, form.when.data)
    except UserError as error:
        raise ValidationError(str(error)) from None
