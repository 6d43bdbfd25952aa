"""`pullbench worker`: takes tasks from the queue and runs each in a forked process, which rq calls its horse."""

import asyncio
import logging
import os
import signal
import threading
import time
from collections.abc import Callable

from rq import Queue, Worker
from rq.executions import Execution
from rq.job import Job
from sqlalchemy.exc import SQLAlchemyError

from bench.access import model_access
from github_app.context import Context
from github_app.jobs import run_task
from pullbench.services import app_for, database_for, make_home, redis_for, start_logging
from pullbench.settings import Settings
from scanner.errors import InputError
from store import tasks
from webhooks.queue import TaskQueue, rq_queue, task_id_of

_RENEW_SECONDS = 5

log = logging.getLogger(__name__)


def work(settings: Settings) -> None:
    """Run until Ctrl-C or SIGTERM."""
    start_logging()
    app = app_for(settings)
    if app is None:
        raise InputError("A worker acts as the GitHub App. Set PULLBENCH_APP_ID and PULLBENCH_PRIVATE_KEY.")
    access = model_access(os.environ)
    make_home(settings)
    jobs = rq_queue(redis_for(settings))
    jobs.connection.connection_pool.disconnect()  # rq lengthens the timeout, but only for connections made later
    _TaskWorker(Context(app, TaskQueue(database_for(settings), jobs), access, settings.cache)).work(
        logging_level="WARNING"
    )


class _TaskJob(Job):
    """Runs what the worker hands it, and not a function that the queue names."""

    action: Callable[[], None]

    @property
    def func(self) -> Callable[[], None]:
        return self.action


class _TaskWorker(Worker):
    """Holds the task's lease from outside the horse, where a long computation cannot delay its renewal."""

    def __init__(self, context: Context) -> None:
        jobs = context.queue.jobs
        super().__init__(
            [jobs],
            connection=jobs.connection,
            serializer=jobs.serializer,
            job_class=_TaskJob,
            job_monitoring_interval=_RENEW_SECONDS,
        )
        self._context = context
        self._task: tasks.Task | None = None
        log.info("Worker %d is ready.", os.getpid())

    def execute_job(self, job: Job, queue: Queue) -> None:
        assert isinstance(job, _TaskJob)
        database = self._context.database
        job.action = self._run_in_horse
        try:
            self._task = tasks.claim(database, task_id_of(job.id), holder=job.id)
            database.dispose()  # a connection must not cross the fork
            super().execute_job(job, queue)
            # These change nothing if the horse lived to record an outcome.
            if self._task and self._stop_requested:
                tasks.postpone(database, self._task, 0, "Its worker was stopped.", counts=False)
            elif self._task:
                tasks.postpone(database, self._task, 2, "Its process died, perhaps for lack of memory.", counts=True)
        except SQLAlchemyError as error:
            log.warning("The database is unavailable, so the task will be offered again: %s", error)

    def maintain_heartbeats(self, job: Job, execution: Execution) -> None:
        try:
            held = self._task is not None and tasks.renew(self._context.database, self._task)
        except SQLAlchemyError:
            held = False  # the lease may run out, and two workers must never run one task
        if not held or self._stop_requested:
            self.kill_horse()
        super().maintain_heartbeats(job, execution)

    def handle_warm_shutdown_request(self) -> None:
        """rq would wait for the job, and a bench can take many minutes. The task is taken up again instead."""
        if self.horse_pid:
            self.kill_horse()

    def _run_in_horse(self) -> None:
        if self._task:
            threading.Thread(target=_end_with, args=(self.pid,), daemon=True).start()
            asyncio.run(run_task(self._context, self._task))


def _end_with(worker_pid: int) -> None:
    """A horse would outlive a killed worker, and go on spending on a task that someone else has taken up."""
    while os.getppid() == worker_pid:
        time.sleep(0.5)
    os.killpg(0, signal.SIGKILL)
