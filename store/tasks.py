"""The record of all the work that we accepted. The queue only wakes a worker; whether a task runs is decided here.

A task waits, is claimed under a lease, and ends as done or failed. If its worker dies, the lease runs out and it waits
again. So a job that the queue loses or hands out twice does no harm.
"""

import time
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import ColumnElement, Engine, select, update
from sqlalchemy.exc import IntegrityError

from store.database import insert
from store.tables import tasks

LEASE_SECONDS = 45

_LET_GO = {"holder": None, "occupies": None}


@dataclass(frozen=True)
class Task:
    key: str
    work: bytes
    holder: str
    attempts: int  # this one included
    outcome: str | None  # why the last attempt failed


def add(database: Engine, key: str, work: bytes, lane: str) -> int | None:
    """Return the task's id, or None if it was known. Only a task that failed is started again by its redelivery."""
    fresh = {"state": "waiting", "due": time.time(), "attempts": 0, "outcome": None}
    statement = (
        insert(database, tasks)
        .values(key=key, work=work, lane=lane, **fresh)
        .on_conflict_do_update(index_elements=["key"], set_=fresh, where=tasks.c.state == "failed")
        .returning(tasks.c.id)
    )
    with database.begin() as connection:
        task_id: int | None = connection.scalar(statement)
    return task_id


def ready(database: Engine) -> list[int]:
    """The tasks that could start now, oldest first, after taking back those whose lease has ended."""
    due = tasks.c.due <= time.time()
    _change(database, (tasks.c.state == "running") & due, state="waiting", outcome="Its worker died.", **_LET_GO)
    occupied = select(tasks.c.occupies).where(tasks.c.occupies.is_not(None))
    query = select(tasks.c.id).where(tasks.c.state == "waiting", due, tasks.c.lane.not_in(occupied))
    with database.connect() as connection:
        return list(connection.scalars(query.order_by(tasks.c.id)))


def claim(database: Engine, task_id: int, holder: str) -> Task | None:
    """Return None if the task is not due, is taken or over, or another task occupies its lane."""
    now = time.time()
    statement = (
        update(tasks)
        .where(tasks.c.id == task_id, tasks.c.state == "waiting", tasks.c.due <= now)
        .values(state="running", holder=holder, occupies=tasks.c.lane)
        .values(due=now + LEASE_SECONDS, attempts=tasks.c.attempts + 1)
        .returning(tasks.c.key, tasks.c.work, tasks.c.holder, tasks.c.attempts, tasks.c.outcome)
    )
    try:
        with database.begin() as connection:
            row = connection.execute(statement).first()
    except IntegrityError:
        return None
    return Task(*row) if row else None


def renew(database: Engine, task: Task) -> bool:
    """Extend the lease. False means that the task is no longer ours."""
    return _change(database, _held(task), due=time.time() + LEASE_SECONDS)


def finish(database: Engine, task: Task, state: Literal["done", "failed"], outcome: str) -> None:
    _change(database, _held(task), state=state, outcome=outcome, **_LET_GO)


def postpone(database: Engine, task: Task, seconds: float, reason: str, *, counts: bool) -> None:
    """Put the task back, unless it has ended. An attempt that failed through no fault of its own does not count."""
    attempts = task.attempts if counts else task.attempts - 1
    due = time.time() + seconds
    _change(database, _held(task), state="waiting", due=due, attempts=attempts, outcome=reason, **_LET_GO)


def _held(task: Task) -> ColumnElement[bool]:
    return (tasks.c.key == task.key) & (tasks.c.holder == task.holder)


def _change(database: Engine, which: ColumnElement[bool], **values: object) -> bool:
    with database.begin() as connection:
        return connection.execute(update(tasks).where(which).values(values)).rowcount > 0
