"""Makes and replaces the secret with which a shop signs the tokens of its success page."""

from flask import Blueprint, render_template, url_for
from flask_babel import gettext as _

from pm.accounts.models import Permission
from pm.stores.actions import renew_embed_secret
from pm.web.access import requires
from pm.web.admin.sources.page import source_or_404
from pm.web.forms import confirmation
from pm.web.http.proxies import public_url

blueprint = Blueprint("embed_secret", __name__)


@blueprint.post("/sources/<int:source_id>/embed-secret")
@requires(Permission.CONFIG)
def renew(source_id: int) -> str:
    source = source_or_404(source_id)
    back = url_for("sources.show", source_id=source.id)
    consequence = _("The success page shows no blocks until the shop has the new secret. Emails are not affected.")
    if source.encrypted_embed_secret and (
        asking := confirmation(_("Replace the embed secret?"), consequence, _("Replace"), back)
    ):
        return asking
    secret = renew_embed_secret(source)
    return render_template(
        "success/embed_secret.html", source=source, new_embed_secret=secret, back=back, public_url=public_url()
    )
