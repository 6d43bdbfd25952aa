"""`pullbench serve`: the web server, with a queue and a worker beside it."""

import asyncio
import contextlib
import logging
import os
import signal
import socket
import sys
from collections.abc import Sequence

from aiohttp import web
from redis import RedisError
from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError

from bench.access import model_access
from pipeline.inventory import scan_limits
from pullbench.child import Child
from pullbench.services import app_for, database_for, make_home, redis_for, start_logging
from pullbench.settings import Settings
from pullbench.valkey import embedded_valkey
from scanner.errors import InputError
from webhooks.queue import TaskQueue, rq_queue
from webhooks.route import webhook_route

# -P keeps the current folder, which may be someone's checkout, off sys.path.
_WORKER = (sys.executable, "-P", "-c", "from pullbench.cli import main; main()", "worker")
_SWEEP_SECONDS = 1

log = logging.getLogger(__name__)


def serve(settings: Settings, host: str, port: int) -> None:
    """Run until Ctrl-C or SIGTERM. The worker reads its settings from this process's environment."""
    start_logging()
    app = app_for(settings)
    model_access(os.environ)  # so that a wrong setting stops us here, and not the worker over and over
    scan_limits(os.environ)
    make_home(settings)
    with contextlib.ExitStack() as stack:
        listener = stack.enter_context(_listen(host, port))
        database = database_for(settings)
        children = [] if settings.redis_url else [stack.enter_context(embedded_valkey(settings.home))]
        queue = TaskQueue(database, rq_queue(redis_for(settings)))
        if app:
            children.append(stack.enter_context(Child("worker", _WORKER)))
        else:
            log.warning("No worker runs until PULLBENCH_APP_ID and PULLBENCH_PRIVATE_KEY are set. Events will wait.")
        if not settings.webhook_secret:
            log.warning("Every event is refused until PULLBENCH_WEBHOOK_SECRET is set.")
        asyncio.run(_run(web_application(settings.webhook_secret, queue), listener, queue, children))


def web_application(secret: str, queue: TaskQueue) -> web.Application:
    async def health(_: web.Request) -> web.Response:
        services = await asyncio.to_thread(_reachable, queue)
        return web.json_response(services, status=200 if all(services.values()) else 503)

    application = web.Application()
    application.add_routes([webhook_route(secret, queue), web.get("/healthz", health)])
    return application


def _reachable(queue: TaskQueue) -> dict[str, bool]:
    services = {"database": False, "queue": False}
    with contextlib.suppress(SQLAlchemyError), queue.database.connect() as connection:
        services["database"] = bool(connection.scalar(select(1)))
    with contextlib.suppress(RedisError):
        services["queue"] = bool(queue.jobs.connection.ping())
    return services


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise InputError(f"Cannot listen on {host} port {port}: {cause}. Choose another --port or --host.") from None


async def _run(
    application: web.Application, listener: socket.socket, queue: TaskQueue, children: Sequence[Child]
) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=5)
    await runner.setup()
    site = web.SockSite(runner, listener)
    await site.start()
    log.info("Listening on %s. GitHub's webhooks go to /webhook. Ctrl-C stops everything.", site.name)
    while not stop.is_set():
        await asyncio.to_thread(_look_after, queue, children)
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(stop.wait(), _SWEEP_SECONDS)
    await runner.cleanup()


def _look_after(queue: TaskQueue, children: Sequence[Child]) -> None:
    for child in children:
        child.revive()
    try:
        queue.sweep()
    except (RedisError, SQLAlchemyError) as error:
        log.warning("Waiting tasks cannot be queued just now: %s", str(error).partition("\n")[0])
