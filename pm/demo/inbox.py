"""The mail that the demo has sent: a file for each message, which the sink writes and the web process reads."""

import shutil
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from email import message_from_bytes, policy
from email.message import EmailMessage
from email.utils import parseaddr
from functools import lru_cache
from pathlib import Path


@dataclass(frozen=True)
class Mail:
    id: int  # the microsecond of its arrival
    sender: str
    recipient: str
    subject: str
    html: str
    text: str
    files: list[tuple[str, bytes]]

    @property
    def address(self) -> str:
        return parseaddr(self.recipient)[1]

    @property
    def received_at(self) -> datetime:
        return datetime.fromtimestamp(self.id / 1e6, UTC)


class Inbox:
    def __init__(self, data_dir: Path) -> None:
        self._folder = data_dir / "inbox"

    def keep(self, message: bytes) -> int:
        self._folder.mkdir(exist_ok=True)
        draft = self._folder / f"{time.time_ns() // 1000}.part"
        draft.write_bytes(message)
        draft.rename(draft.with_suffix(".eml"))  # so that no reader sees half of it
        return int(draft.stem)

    def ids(self) -> list[int]:
        """Oldest first."""
        return sorted(int(path.stem) for path in self._folder.glob("*.eml"))

    def read(self, mail_id: int) -> Mail:
        """Raises FileNotFoundError."""
        return _parsed(self._folder / f"{mail_id}.eml")

    def empty(self) -> None:
        shutil.rmtree(self._folder)


@lru_cache(maxsize=128)
def _parsed(path: Path) -> Mail:
    message = message_from_bytes(path.read_bytes(), EmailMessage, policy=policy.default)
    html, text = (part.get_content() if (part := message.get_body([kind])) else "" for kind in ("html", "plain"))
    files = [(part.get_filename(""), part.get_content()) for part in message.iter_attachments()]
    sender, recipient, subject = (str(message.get(name, "")) for name in ("From", "To", "Subject"))
    return Mail(int(path.stem), sender, recipient, subject, html, text, files)
