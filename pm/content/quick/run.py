"""The state of one run of a template's closures."""

from collections.abc import Mapping

from liquid import BoundTemplate, RenderContext

from pm.content.limits import TimeLimit
from pm.content.sandbox import MAX_SECONDS, Formats

# Both are far below the sandbox's limits, so that what passes here would pass there.
MAX_CHARACTERS = 60_000
_MAX_SECONDS = MAX_SECONDS / 20


class Unusual(Exception):
    """The quick way gives up."""


class Run(RenderContext):
    """It is the library's context too, so an expression that has no closure can be left to the library."""

    def __init__(self, template: BoundTemplate, variables: Mapping[str, object], formats: Formats) -> None:
        self.names = {**variables, "partial": False}  # the library sets that one
        self.pieces: list[str | None] = []  # the author's text, and None where a value goes
        self.values: list[str] = []  # not escaped
        self.formats = formats
        self.check_time = TimeLimit(_MAX_SECONDS).check
        self._room = MAX_CHARACTERS
        super().__init__(template, globals=self.names)

    def spend(self, characters: int) -> None:
        self._room -= characters
        if self._room < 0:
            raise Unusual
