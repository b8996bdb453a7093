"""The buyer's page, with the documents of one order."""

from babel import Locale
from flask import Blueprint, Response, g, request

from pm.buyer_page.actions import record_download
from pm.buyer_page.documents import entries_of, find_file
from pm.buyer_page.visits import Visit
from pm.rendering.links import PATH
from pm.web.downloads import pdf_download
from pm.web.public.frame import PRIVATE, public_page
from pm.web.public.guard import refuse_for_now, requires_link
from pm.web.public.rate_limit import RunningDownloads

blueprint = Blueprint("buyer_documents", __name__, url_prefix=f"{PATH}<token>")

FILE_REQUESTS = 120  # in a minute; a download manager asks for many ranges
_downloads = RunningDownloads(most=50, most_for_one_key=16)


@blueprint.get("")
@requires_link()
def show(token: str) -> Response:
    return _page(g.caller, token)


@blueprint.get("/files/<sha256>")
@requires_link(FILE_REQUESTS)
def download(token: str, sha256: str) -> Response:
    if not (file := find_file(g.caller, sha256)):
        return _page(g.caller, token, is_gone=True)
    response = pdf_download(file.file_name, file.sha256)
    response.headers.update(PRIVATE)
    if not _downloads.admits(response, token):
        refuse_for_now()
    is_from_the_start = response.status_code == 200 or response.content_range.start == 0
    if request.method == "GET" and is_from_the_start:
        record_download(g.caller, file)
    return response


def _page(visit: Visit, token: str, is_gone: bool = False) -> Response:
    return public_page(
        "buyer/documents.html",
        visit.store,
        visit.link.locale,
        404 if is_gone else 200,
        token=token,
        number=(visit.order or visit.link).number,
        entries=entries_of(visit),
        is_gone=is_gone,
        language_of=lambda locale: Locale.parse(locale).get_display_name(),
    )
