"""Types for a payload's fields, which take what real shops send."""

from collections.abc import Callable
from datetime import UTC, datetime
from decimal import Decimal
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, AliasPath, BeforeValidator, Field, ValidationError, WrapValidator
from pydantic_core import PydanticUseDefault

from pm.orders.schema import Amount, Id

T = TypeVar("T")


def at(key: str, *below: str | int, default: Any = None) -> Any:
    """A field whose value has another name in the payload, or lies deeper."""
    return Field(default, validation_alias=AliasPath(key, *below))


def _or_nothing(value: Any, validate: Callable[[Any], Any]) -> Any:
    try:
        return validate(value)
    except ValidationError:
        return None


def _or_default(value: Any, validate: Callable[[Any], Any]) -> Any:
    if (valid := _or_nothing(value, validate)) is None:
        raise PydanticUseDefault
    return valid


def _objects(items: Any) -> Any:
    """PHP writes a list with a gap as an object."""
    items = list(items.values()) if isinstance(items, dict) else items
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else items


# For what is only shown: an odd price or name must not cost the buyer their email.
_OR_NOTHING = WrapValidator(_or_nothing)
Price = Annotated[Amount | None, _OR_NOTHING]
Words = Annotated[str | None, _OR_NOTHING]
Extras = Annotated[list[T], _OR_NOTHING, AfterValidator(lambda extras: extras or [])]
# One odd line must not make its order unreadable.
Lenient = Annotated[T, WrapValidator(_or_default)]
Items = Annotated[list[T], BeforeValidator(_objects)]
Count = Lenient[Annotated[float, Field(le=1e12, allow_inf_nan=False), AfterValidator(lambda count: max(0.0, count))]]
NO_ID = "line"
LineId = Lenient[Id]
Money = Lenient[Annotated[Decimal, Field(gt=-(10**15), lt=10**15)]]
UtcTime = Annotated[datetime, AfterValidator(lambda moment: moment if moment.tzinfo else moment.replace(tzinfo=UTC))]
