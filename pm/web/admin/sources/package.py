"""A source's package: its download, its connection code, and our requests to it."""

from flask import Blueprint, Response, abort, send_file
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from pm.accounts.models import Permission
from pm.intake.packages import actions
from pm.intake.packages.downloads import DOWNLOADS
from pm.intake.packages.models import TransferKind
from pm.web.access import requires
from pm.web.admin.sources.page import source_or_404, source_page, source_url
from pm.web.forms.questions import confirm
from pm.web.http.proxies import public_url
from pm.web.navigation import done

blueprint = Blueprint("package", __name__, url_prefix="/sources")

_KIND = f"<any({', '.join(TransferKind)}):kind>"


@blueprint.get("/packages/<name>.zip")
@requires(Permission.CONFIG)
def download(name: str) -> Response:
    package = DOWNLOADS.get(name) or abort(404)
    file_name = f"product-messaging-{name}-{package.version}.zip"
    return send_file(package.zipped(), "application/zip", as_attachment=True, download_name=file_name)


@blueprint.post("/<int:source_id>/package/code")
@requires(Permission.CONFIG)
def show_code(source_id: int) -> str:
    source = source_or_404(source_id)
    return source_page(source, connection_code=actions.connection_code(source, public_url()))


@blueprint.post("/<int:source_id>/package/code/renew")
@requires(Permission.CONFIG)
def renew_code(source_id: int) -> str:
    source = source_or_404(source_id)
    consequence = _("Until the shop has the new code, its orders wait there, and the success page shows no blocks.")
    confirm(_("Replace the connection code?"), consequence, _("Replace"), source_url(source))
    return source_page(source, connection_code=actions.connection_code(source, public_url(), renew=True))


@blueprint.post("/<int:source_id>/package/disconnect")
@requires(Permission.CONFIG)
def disconnect(source_id: int) -> ResponseReturnValue:
    source = source_or_404(source_id)
    consequence = _("Its connection code stops working. Orders then come only by webhooks or polling, if you use them.")
    confirm(_("Disconnect the package?"), consequence, _("Disconnect"), source_url(source))
    actions.disconnect(source)
    return done(_("The package is disconnected."), source_url(source))


@blueprint.post(f"/<int:source_id>/package/{_KIND}")
@requires(Permission.CONFIG)
def request_batches(source_id: int, kind: str) -> ResponseReturnValue:
    actions.request_batches(source := source_or_404(source_id), kind)
    return done(_("The shop starts to send them at its next contact. No email is sent for them."), source_url(source))


@blueprint.post(f"/<int:source_id>/package/{_KIND}/stop")
@requires(Permission.CONFIG)
def stop_batches(source_id: int, kind: str) -> ResponseReturnValue:
    actions.stop_batches(source := source_or_404(source_id), kind)
    return done(_("Loading is stopped. What has arrived stays."), source_url(source))
