"""The answers that a rule's email asks the buyer to choose from."""

from collections.abc import Sequence

from flask_babel import gettext as _

from pm.errors import UserError
from pm.text import one_line, search_key, translatable, trim

NOT_OWNED = "not-owned"
MAX_CHOICES, MAX_LENGTH = 10, 100
_WORDS = {
    "repair": translatable("Repair"),
    "replace": translatable("Replacement"),
    "replacement": translatable("Replacement"),
    "refund": translatable("Refund"),
    NOT_OWNED: translatable("I no longer own the product"),
}


def check_choices(typed: Sequence[str]) -> list[str]:
    choices: list[str] = []
    for choice in (trim(one_line(each)) for each in typed):
        if not choice or len(choice) > MAX_LENGTH or "," in choice:
            raise UserError(_("Give each choice 1 to %(most)s characters, and no comma.", most=MAX_LENGTH))
        if not offered_as(choice, choices):
            choices.append(offered_as(choice, list(_WORDS)) or choice)
        if len(choices) > MAX_CHOICES:
            raise UserError(_("Offer at most %(most)s choices.", most=MAX_CHOICES))
    return choices


def offered(choices: Sequence[str]) -> list[str]:
    return [*(each for each in choices if each != NOT_OWNED), NOT_OWNED] if choices else []


def offered_as(typed: str, choices: Sequence[str]) -> str | None:
    """The choice that this text names, whatever its case."""
    key = search_key(trim(typed))
    return next((each for each in choices if search_key(each) == key), None)


def choice_label(choice: str) -> str:
    """The usual remedies are translated. Any other is shown as it was written."""
    return _(_WORDS[choice]) if choice in _WORDS else choice
