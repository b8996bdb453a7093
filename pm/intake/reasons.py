"""Why a notification changed no order, and why a poll failed."""

from pm.extensions.reason import coded

# Notes on notifications
PING = coded("ping", "The shop can reach this address")
TEST = coded("test", "This is a test, so no email is sent")
UNUSED_TOPIC = coded("unused_topic", "Only these topics are used")
DRAFT = coded("draft", "The order is a draft")
NOT_SHIPPED_YET = coded("not_shipped_yet", "The fulfilment is not shipped yet")
NOT_FULFILLED = coded("not_fulfilled", "The fulfilment failed or was cancelled")
CANCELLED_IN_SHOP = coded("cancelled_in_shop", "It was cancelled in the shop")
DELETED_IN_SHOP = coded("deleted_in_shop", "The order was deleted in the shop")
SUB_ORDER = coded("sub_order", "This is a seller's part of another order, which gets the emails")
BROKEN_JSON = coded("broken_json", "The payload is not JSON that can be read")
BAD_FIELDS = coded("bad_fields", "The payload has fields that cannot be read")
WEBHOOK_USER = coded(
    "webhook_user", "The WordPress user who made this webhook may no longer see orders. Make the webhook anew"
)
UNFETCHED = coded(
    "unfetched", "The shop cannot return this record. Correct it in the shop, then replay the notification"
)

# Errors of polls
NOT_THE_API = coded("not_the_api", "The reply is not that of the shop's API. Check the shop's address")
REPLY_TOO_LARGE = coded("reply_too_large", "The reply is larger than the limit of 20 MB")
BAD_PROXY = coded(
    "bad_proxy", "Check the server's proxy variables. A proxy's address must start with http:// or https://"
)
DEMO = coded("demo", "The demo contacts no shop")
SHOP_TOO_SLOW = coded("shop_too_slow", "The shop took too long to answer")
SHOP_UNREACHABLE = coded("shop_unreachable", "The shop could not be reached")
REDIRECTED = coded("redirected", "The shop redirects. Enter the address that it redirects to")
ACCESS_DENIED = coded("access_denied", "The shop refused the credentials, or they lack a permission")
PLAIN_HTTP = coded(
    "plain_http", "The shop refused the credentials. WooCommerce takes no key over plain HTTP, so use https://"
)
SHOP_ERROR = coded("shop_error", "The shop answered with an error")
THROTTLED = coded("shop_throttles", "The shop limits how fast we may ask, so we wait")
NO_BUYERS_DATA = coded(
    "no_buyers_data", "Shopify hides buyers' email addresses from this app. Give it access to protected customer data"
)
COMPRESSION = coded("compression", "The shop compresses its replies in another way than gzip or deflate")
OTHER_KEY = coded("other_key", "The credentials were saved under another SECRET_KEY")
POLL_CRASHED = coded("poll_crashed", "The worker's log has the cause")
SAME_PAGE = coded("same_page", "The shop gives the same page again and again. Switch off caching for the shop's API")
