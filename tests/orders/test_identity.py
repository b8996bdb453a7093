import pytest

from pm.orders.identity import OrderIdentity, is_same_order

ANN, BOB = "ann@example.com", "bob@example.com"


@pytest.mark.parametrize(
    ("stored", "reported", "same"),
    [
        pytest.param(("1001", 1, ANN, True), ("77", 1, BOB), True, id="one store"),
        pytest.param(("1001", 1, ANN, True), ("77", 2, BOB), False, id="two stores and two buyers"),
        pytest.param(("#1001", 1, ANN, True), ("77", 2, ANN), True, id="one buyer, and a file without ids"),
        pytest.param(("76", 1, ANN, True), ("77", 2, ANN), False, id="one buyer, and two ids from the shop"),
        pytest.param(("1001", 1, "", True), ("77", 2, ""), False, id="no address to go by"),
        pytest.param(("1001", 1, "", True), ("1001", 2, ""), True, id="the same row of a file again"),
        pytest.param(("1001", 1, ANN, True), ("1001", 2, BOB), False, id="two stores in a file without ids"),
    ],
)
def test_a_shared_number_means_one_order_only_with_the_same_store_or_buyer(stored, reported, same):
    assert is_same_order("1001", OrderIdentity(*stored), OrderIdentity(*reported)) is same
