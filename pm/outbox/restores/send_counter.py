"""The copy of a database's send counter that lies outside it, where a restore does not set it back.

It is raised only after the database has committed, and never lowered. So whatever crashes, it may lag but never leads.
"""

import fcntl
import logging
import os
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import cast

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from pm.system.data_folder import DATABASE

logger = logging.getLogger("pm.sending")

REDIS_TIMEOUT = 1
REDIS_REST = 30  # seconds without it after a timeout, so that a silent Redis slows no mail
_resting_until: dict[str, float] = {}


@dataclass(frozen=True)
class FileCounter:
    path: Path

    def read(self) -> int | None:
        """None if the file is missing."""
        try:
            with self.path.open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH)
                return _number(file.read())
        except FileNotFoundError:
            return None

    def raise_to(self, count: int) -> None:
        """Without fsync, which would double the cost of a commit."""
        try:
            with self.path.open("r+b") as file:
                fcntl.flock(file, fcntl.LOCK_EX)
                if _number(file.read()) < count:
                    file.seek(0)
                    file.write(b"%020d\n" % count)
                    file.truncate()
        except OSError as error:
            logger.warning("The send counter %s was not raised: %s", self.path, error.strerror)

    def create(self) -> None:
        self.path.touch(mode=0o600)
        owner = self.path.with_name(DATABASE).stat()
        with suppress(PermissionError):  # if root resumes, the service's user must still be able to open it
            os.chown(self.path, owner.st_uid, owner.st_gid, follow_symlinks=False)
        folder = os.open(self.path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)  # if a power cut took the file, that would look like a restore
        finally:
            os.close(folder)


@dataclass(frozen=True)
class RedisCounter:
    """A sorted set of one number: unlike a plain key, it keeps the highest in whatever order workers write."""

    url: str | None
    key: str

    def read(self) -> int:
        """0 if Redis is unset, down or emptied."""
        highest = self._run(("ZRANGE", self.key, -1, -1))
        return int(highest[0]) if highest else 0

    def raise_to(self, count: int) -> None:
        self._run(("ZADD", self.key, count, count), ("ZREMRANGEBYRANK", self.key, 0, -2))

    def _run(self, *commands: tuple[str | int, ...]) -> list[bytes] | None:
        """Returns the first command's answer."""
        if not self.url or time.monotonic() < _resting_until.get(self.url, 0):
            return None
        with suppress(redis.RedisError), _client(self.url).pipeline(transaction=False) as pipeline:
            for command in commands:
                pipeline.execute_command(*command)
            try:
                return cast(list[bytes], pipeline.execute()[0])
            except redis.TimeoutError:
                _resting_until[self.url] = time.monotonic() + REDIS_REST
        return None


@cache
def _client(url: str) -> redis.Redis:
    # One more try replaces a connection that Redis has closed since its last use.
    retry = Retry(NoBackoff(), 1, supported_errors=(redis.ConnectionError,))
    return redis.Redis.from_url(url, socket_connect_timeout=REDIS_TIMEOUT, socket_timeout=REDIS_TIMEOUT, retry=retry)


def _number(content: bytes) -> int:
    """A new file is empty, and a power cut can leave one full of zero bytes."""
    return int(content) if content.strip().isdigit() else 0
