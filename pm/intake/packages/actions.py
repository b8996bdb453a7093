"""Actions on a source's package, and on what it sends. Each commits."""

import base64
import json
from collections.abc import Callable, Sequence

from flask_babel import gettext as _
from pydantic import ValidationError
from sqlalchemy import delete

from pm import clock
from pm.accounts import audit
from pm.errors import UserError
from pm.extensions.database import connection, db, execute_counting_rows, replacing
from pm.extensions.encryption import decrypt
from pm.intake.actions import receive_webhook
from pm.intake.notifications.models import Notification, NotificationOutcome
from pm.intake.notifications.receiving import problem_in
from pm.intake.packages import transfers
from pm.intake.packages.models import Heartbeat, Transfer, TransferKind
from pm.intake.packages.schema import ERASURE, Batch, ErasureRequest, PackageState, Row
from pm.intake.payloads import as_body
from pm.intake.platforms.common import PayloadMeta
from pm.outbox import erasure
from pm.stores import sources
from pm.stores.models import Source
from pm.text import translatable

# Takes a source's id and an address. It is passed in, since `privacy` lies above this package.
BuyerEraser = Callable[[int, str], None]


def connection_code(source: Source, public_url: str, renew: bool = False) -> str:
    """Everything that a package needs to know. Its secret is made at the first call."""
    source = db.session.get_one(Source, source.id, with_for_update={"of": Source}, populate_existing=True)
    if renew or not source.encrypted_package_secret:
        sources.set_package_secret(source, sources.new_secret())
    secret = decrypt(source.encrypted_package_secret or "")
    content = json.dumps({"url": public_url.rstrip("/"), "source": source.code, "kind": source.kind, "secret": secret})
    audit.record(translatable("showed the connection code"), "sources", source.code)
    db.session.commit()
    return "pm1." + base64.urlsafe_b64encode(content.encode()).decode().rstrip("=")


def disconnect(source: Source) -> None:
    sources.set_package_secret(source, None)
    for model in (Heartbeat, Transfer):
        connection().execute(delete(model).filter_by(source_id=source.id))
    db.session.commit()


def request_batches(source: Source, kind: str) -> None:
    """Asking again while the shop is still sending changes nothing."""
    if not source.encrypted_package_secret:
        raise UserError(_("Connect the shop's package first."))
    if all(request.kind != kind for request in transfers.open_requests(source)):
        transfers.start(source, TransferKind(kind))
        is_orders = kind == TransferKind.ORDERS
        action = translatable("loaded past orders") if is_orders else translatable("asked for the catalogue")
        audit.record(action, "sources", source.code)
    db.session.commit()


def stop_batches(source: Source, kind: str) -> None:
    if execute_counting_rows(delete(Transfer).filter_by(source_id=source.id, kind=kind, finished_at=None)):
        audit.record(translatable("stopped loading"), "sources", source.code)
    db.session.commit()


def receive_heartbeat(source: Source, state: PackageState) -> list[transfers.OpenRequest]:
    if state.admin_url and not source.admin_url and not db.session.get(Heartbeat, source.id):
        db.session.get_one(Source, source.id).admin_url = state.admin_url
    own = {"source_id": source.id, "received_at": clock.now(), "secret_fingerprint": source.package_fingerprint}
    connection().execute(replacing(Heartbeat, "source_id"), state.model_dump(exclude={"admin_url"}) | own)
    return _commit_with_requests(source)


def receive_batch(source: Source, batch: Batch) -> list[transfers.OpenRequest]:
    transfers.take_batch(source, batch)
    return _commit_with_requests(source)


def receive_rows(
    source: Source, rows: Sequence[Row], erase_buyer: BuyerEraser
) -> list[tuple[NotificationOutcome, list[str]]]:
    """Takes each row as the webhook that it stands for, and in a transaction of its own."""
    return [
        (_erase(source, row, erase_buyer), [])
        if row.topic == ERASURE
        else receive_webhook(source, PayloadMeta(row.topic, from_package=True), as_body(row.data))
        for row in rows
    ]


def _erase(source: Source, row: Row, erase_buyer: BuyerEraser) -> NotificationOutcome:
    outcome, note = NotificationOutcome.ERASED, None
    try:
        wanted = ErasureRequest.model_validate(row.data)
    except ValidationError as error:
        outcome, note = NotificationOutcome.IGNORED, problem_in(error)
    else:
        if wanted.email:
            erase_buyer(source.id, wanted.email)
        if wanted.order_id:
            erasure.erase_orders(source.id, [wanted.order_id])
            audit.record(translatable("erased"), "orders", wanted.order_id, source=source.code)
    db.session.add(Notification(source_id=source.id, topic=ERASURE, outcome=outcome, note=note, from_package=True))
    db.session.commit()
    return outcome


def _commit_with_requests(source: Source) -> list[transfers.OpenRequest]:
    requests = transfers.open_requests(source)
    db.session.commit()
    return requests
