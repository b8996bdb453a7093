"""What became of a try."""

from pm.extensions.reason import coded

ACCEPTED = coded("webhook_accepted", "The receiver accepted it")
REFUSED = coded("webhook_refused", "The receiver answered with an error")
REDIRECTED = coded("webhook_redirected", "The receiver redirects to another address. Enter that one")
GONE = coded("webhook_gone", "The receiver answered 410 Gone, so the webhook was switched off")
TOO_SLOW = coded("webhook_too_slow", "The receiver took too long to answer")
UNREACHABLE = coded("webhook_unreachable", "The receiver cannot be reached")
PRIVATE = coded("webhook_private", "The address is private. To allow that, set PM_ALLOW_PRIVATE_WEBHOOKS=1")
UNREADABLE_SECRET = coded("webhook_unreadable_secret", "The webhook's secret was saved under another SECRET_KEY")
