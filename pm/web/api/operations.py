"""What a route declares about itself, for the OpenAPI description. Its docstring is the summary."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pydantic import BaseModel

View = TypeVar("View")
JSON = "application/json"


@dataclass(frozen=True)
class Body:
    description: str
    shape: Any = None  # a type that pydantic can describe; None for an empty body
    media_type: str = JSON
    required: bool = True


@dataclass(frozen=True, kw_only=True)
class Operation:
    replies: Mapping[int, Body]
    problems: Sequence[int] = ()  # the statuses that come with a problem document, beside those of every token's route
    takes: Body | None = None
    query: type[BaseModel] | None = None
    parameters: Mapping[str, str] = field(default_factory=dict)  # descriptions of the path's variables, and of headers

    def __call__(self, view: View) -> View:
        vars(view)["operation"] = self
        return view
