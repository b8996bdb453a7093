"""The empty page into which `macros/mail_frame.html` puts a message.

Mail is styled inline, which the admin's policy forbids, and a frame filled by `srcdoc` would inherit that policy.
"""

from flask import Blueprint, Response

from pm.web.access import signed_in

blueprint = Blueprint("mail_frame", __name__)

# The shared origin lets the admin's page fill and measure the frame. No script runs inside it.
POLICY = (
    "sandbox allow-same-origin; default-src 'none'; style-src 'unsafe-inline'; img-src * data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
)


@blueprint.get("/mail-frame")
@signed_in
def blank() -> Response:
    return Response("<!doctype html>", headers={"Content-Security-Policy": POLICY, "Referrer-Policy": "no-referrer"})
