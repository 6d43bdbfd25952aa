"""Records work in the database and wakes a worker for it through rq."""

import logging
import uuid
from dataclasses import dataclass

import msgspec
from redis import Redis, RedisError
from rq import Queue
from rq.serializers import JSONSerializer
from sqlalchemy import Engine

from store import tasks
from webhooks.work import Work

TIME_LIMIT_SECONDS = 3600

log = logging.getLogger(__name__)


def rq_queue(redis: Redis) -> Queue:
    # A job keeps to the time limit by itself and then says so in its check. rq's later limit ends one that hangs.
    return Queue("pullbench", connection=redis, serializer=JSONSerializer, default_timeout=TIME_LIMIT_SECONDS + 120)


def task_id_of(job_id: str) -> int:
    return int(job_id.partition("-")[0])


@dataclass(frozen=True)
class TaskQueue:
    database: Engine
    jobs: Queue

    def submit(self, key: str, work: Work) -> bool:
        """Return False if this key was submitted before. Once this returns, the work cannot be lost."""
        task_id = tasks.add(self.database, key, msgspec.json.encode(work), work.lane)
        if task_id is None:
            return False
        try:
            self._offer(task_id)
        except RedisError as error:
            log.warning("Task %s is recorded and will be queued when the queue is back: %s", key, error)
        return True

    def sweep(self) -> None:
        """Queue what is ready and not queued: retries, tasks whose lane has come free, and jobs that were lost."""
        if ready := tasks.ready(self.database):
            queued = {task_id_of(job_id) for job_id in self.jobs.get_job_ids()}
            for task_id in ready:
                if task_id not in queued:
                    self._offer(task_id)

    def _offer(self, task_id: int) -> None:
        # The id is the whole message: the worker reads the work from the database and ignores the function's name.
        self.jobs.enqueue_call("task", job_id=f"{task_id}-{uuid.uuid4().hex}", result_ttl=0, failure_ttl=3600)
