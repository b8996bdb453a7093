"""The types of an order's optional facts. A malformed one counts as missing, and never refuses its order."""

import re
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, WrapValidator

from pm.catalogue.values import MAX_LIST_LENGTH, tidy_fact, web_address


def else_missing(missing: Callable[[], Any] = lambda: None) -> WrapValidator:
    def validated(value: Any, validate: Callable[[Any], Any]) -> Any:
        try:
            return validate(value)
        except ValidationError:
            return missing()

    return WrapValidator(validated)


def _country(text: str | None) -> str | None:
    return text.upper() if text and re.fullmatch("[A-Za-z]{2}", text) else None


def is_text(value: Any) -> bool:
    """Numbers given for text are text."""
    return isinstance(value, str | int | float) and not isinstance(value, bool)


def _only_texts(value: Any) -> list[Any]:
    return list(filter(is_text, value[:MAX_LIST_LENGTH])) if isinstance(value, list) else []


def _tidy(texts: list[str]) -> list[str]:
    return list(filter(None, map(tidy_fact, texts)))


Fact = Annotated[str | None, AfterValidator(tidy_fact), else_missing()]
Country = Annotated[Fact, AfterValidator(_country), Field(description="Two letters, such as DE.")]
Url = Annotated[str | None, AfterValidator(web_address), else_missing()]
Consent = Annotated[bool | None, else_missing()]
Facts = Annotated[list[str], BeforeValidator(_only_texts), AfterValidator(_tidy), else_missing(list)]
