"""Reads a request's body as JSON that is safe to store."""

import json
from decimal import Decimal
from typing import Any, NoReturn

from pydantic import ValidationError

from pm.errors import UserError
from pm.text import storable

MAX_BODY_BYTES = 5 * 1024 * 1024
MAX_EVENTS = 500
MAX_DEPTH = 64


class BrokenJson(UserError):
    pass


def read_json(body: bytes, keep_nulls: bool = False) -> Any:
    """Numbers keep their digits, and a null counts as left out."""
    try:
        return _cleaned(json.loads(body, parse_float=Decimal, parse_constant=_refuse_constant), 1, keep_nulls)
    except RecursionError:
        raise BrokenJson(f"The JSON is nested deeper than the limit of {MAX_DEPTH}.") from None
    except (ValueError, ArithmeticError) as error:
        raise BrokenJson(f"The body is not valid JSON: {error}.") from None


def as_body(value: Any) -> bytes:
    """A part of what `read_json` returned, as a body of its own. A fraction becomes text, and so keeps its digits."""
    return json.dumps(value, default=str, ensure_ascii=False).encode()


def field_errors(error: ValidationError) -> list[dict[str, str]]:
    """Each bad field by its path, as in `[2].order.lines[0].id`. Values are left out, since they may be a buyer's."""
    return [
        {"field": field_path(each["loc"]), "message": each["msg"]}
        for each in error.errors(include_url=False, include_input=False)[:100]
    ]


def field_path(location: tuple[int | str, ...]) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in location).lstrip(".")


def _cleaned(value: Any, depth: int, keep_nulls: bool) -> Any:
    if isinstance(value, str):
        return storable(value)
    if not isinstance(value, dict | list):
        return value
    if depth > MAX_DEPTH:
        raise RecursionError
    if isinstance(value, list):
        return [_cleaned(item, depth + 1, keep_nulls) for item in value]
    return {
        storable(key): _cleaned(item, depth + 1, keep_nulls)
        for key, item in value.items()
        if keep_nulls or item is not None
    }


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a number")
