"""A mail server on loopback that keeps each message as a file and passes none on."""

import logging
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from email import message_from_bytes, policy
from pathlib import Path
from typing import Any

from aiosmtpd.controller import Controller

logger = logging.getLogger("pm.demo")


def inbox_folder(data_dir: Path) -> Path:
    return data_dir / "inbox"


@contextmanager
def mail_sink(data_dir: Path) -> Iterator[str]:
    """Gives its SMTP_URL."""
    inbox_folder(data_dir).mkdir()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    controller = Controller(_Keeper(inbox_folder(data_dir)), "127.0.0.1", port, server_hostname="demo")
    controller.start()
    try:
        yield f"smtp://127.0.0.1:{port}"
    finally:
        controller.stop()


class _Keeper:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    async def handle_DATA(self, _server: object, _session: object, envelope: Any) -> str:
        draft = self._folder / f"{time.time_ns()}.part"
        draft.write_bytes(envelope.content)
        draft.rename(draft.with_suffix(".eml"))
        message = message_from_bytes(envelope.content, policy=policy.default)
        files = "".join(f" + {part.get_filename()}" for part in message.iter_attachments())
        logger.info('Mail sent to %s: "%s"%s', ", ".join(envelope.rcpt_tos), message["Subject"], files)
        return f"250 2.0.0 Kept in the demo inbox as {draft.stem}"
