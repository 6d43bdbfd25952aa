"""Who accepted what, and the results that a merge queue may reuse."""

import time
from collections.abc import Mapping

import msgspec
from sqlalchemy import Engine, select

from pipeline.acceptance import Precedent
from store.database import insert
from store.reviews import ReviewRecord
from store.tables import acceptances, precedents


def add(database: Engine, review: ReviewRecord, subject: str, login: str) -> None:
    """The first acceptance of a subject stands."""
    facts = {"repository_id": review.repository_id, "number": review.number, "head": review.head}
    statement = insert(database, acceptances).values(subject=subject, login=login, time=time.time(), **facts)
    with database.begin() as connection:
        connection.execute(statement.on_conflict_do_nothing())


def accepted_by(database: Engine, review: ReviewRecord, subject: str) -> str | None:
    """Who accepted this subject, on any commit of the review's pull request."""
    query = select(acceptances.c.login).filter_by(
        repository_id=review.repository_id, number=review.number, subject=subject
    )
    with database.connect() as connection:
        login: str | None = connection.scalar(query)
    return login


def save_precedents(database: Engine, repository_id: int, found: Mapping[str, Precedent]) -> None:
    """The newest result stands, unless an older one was accepted."""
    with database.begin() as connection:
        for digest in sorted(found):  # in one order, so that two workers cannot deadlock
            facts = {"accepted": bool(found[digest].acceptance), "document": msgspec.json.encode(found[digest])}
            statement = insert(database, precedents).values(repository_id=repository_id, digest=digest, **facts)
            key = ["repository_id", "digest"]
            connection.execute(
                statement.on_conflict_do_update(index_elements=key, set_=facts, where=~precedents.c.accepted)
            )


def precedent(database: Engine, repository_id: int, digest: str) -> Precedent | None:
    query = select(precedents.c.document).filter_by(repository_id=repository_id, digest=digest)
    with database.connect() as connection:
        document = connection.scalar(query)
    return msgspec.json.decode(document, type=Precedent) if document else None
