import pytest

from pm.errors import UserError
from pm.rules.choices import check_choices, offered

pytestmark = pytest.mark.one_database


def test_choices_are_tidied_and_not_owned_is_offered_once_and_last(app):
    choices = check_choices(["Not-Owned", " Repair ", "repair", "Store credit"])
    assert offered(choices) == ["repair", "Store credit", "not-owned"]


@pytest.mark.parametrize("choices", [[" "], ["a, b"], ["x" * 101], list("abcdefghijk")])
def test_choices_that_the_form_could_not_show_are_refused(app, choices):
    with pytest.raises(UserError):
        check_choices(choices)
