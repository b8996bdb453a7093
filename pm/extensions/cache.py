"""Caches set-up in each process. Every transaction checks the cache against a version in the database."""

import secrets
from collections.abc import Callable
from functools import wraps
from typing import Any, ClassVar, TypeVar, cast

from sqlalchemy import BigInteger, event, select
from sqlalchemy.orm import Mapped, Session, SessionTransaction, mapped_column

from pm.extensions.database import Model, connection, db, replacing

T = TypeVar("T")


class CacheVersion(Model):
    __tablename__ = "cache_versions"

    name: Mapped[str] = mapped_column(primary_key=True)
    version: Mapped[int] = mapped_column(BigInteger)


class Cached:
    """A model whose every change, through the ORM, invalidates the cache that it names."""

    cache_name: ClassVar[str]


def cached(name: str) -> Callable[[Callable[[Session], T]], Callable[[], T]]:
    """Keeps what the function loads until a model of that cache changes. Callers must not change it."""

    def decorate(load: Callable[[Session], T]) -> Callable[[], T]:
        kept: tuple[int | None, T] | None = None

        @wraps(load)
        def read() -> T:
            nonlocal kept
            # Another thread may replace what is kept at any moment, with what its own transaction sees.
            version, mine = _versions().get(name), kept
            if not mine or version is None or mine[0] != version:
                # A session of its own leaves the rows detached, so a later commit does not expire them.
                with Session(connection()) as session:
                    kept = mine = (version, load(session))
            return mine[1]

        return read

    return decorate


_READ_VERSIONS = select(CacheVersion.name, CacheVersion.version)


def _versions() -> dict[str, int]:
    memo = db.session().info
    if "versions" not in memo:
        memo["versions"] = dict(connection().execute(_READ_VERSIONS).all())
    return cast(dict[str, int], memo["versions"])


@event.listens_for(db.session, "before_flush")
def _outdate_caches(session: Session, *_: Any) -> None:
    rows = (*session.new, *filter(session.is_modified, session.dirty), *session.deleted)
    for name in sorted({row.cache_name for row in rows if isinstance(row, Cached)}):
        # Random, not counted: a rollback or a restored backup must never bring back a number in use.
        connection().execute(replacing(CacheVersion, "name"), {"name": name, "version": secrets.randbits(63)})
        session.info.pop("versions", None)


@event.listens_for(db.session, "after_transaction_end")
def _forget_versions(session: Session, _transaction: SessionTransaction) -> None:
    session.info.pop("versions", None)
