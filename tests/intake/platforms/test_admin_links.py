import pytest

from pm.intake.platforms import shop_admin_url
from pm.orders.models import Order
from pm.stores.models import Source

ORDER = Order(external_id="7/a", number="#1 2")


@pytest.mark.parametrize(
    ("source", "url"),
    [
        (
            Source(kind="magento", admin_url="https://a.example/x/"),
            "https://a.example/x/sales/order/view/order_id/7%2Fa/",
        ),
        (Source(kind="shopify", admin_url="https://a.example/store/b"), "https://a.example/store/b/orders/7%2Fa"),
        (
            Source(kind="woocommerce", api_url="https://a.example"),
            "https://a.example/wp-admin/post.php?post=7%2Fa&action=edit",
        ),
        (Source(kind="api", admin_url="https://a.example/{id}?n={number}"), "https://a.example/7%2Fa?n=%231%202"),
        (Source(kind="magento", api_url="https://a.example"), None),
        (Source(kind="api"), None),
        (None, None),
    ],
)
def test_an_order_links_to_the_shops_admin_where_that_is_known(source, url):
    assert shop_admin_url(source, ORDER) == url
