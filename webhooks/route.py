"""POST /webhook: verify, record, queue, answer. GitHub waits ten seconds, so no work is done here."""

import asyncio
import hmac
import logging
import re

from aiohttp import web
from sqlalchemy.exc import SQLAlchemyError

from webhooks.events import work_for
from webhooks.queue import TaskQueue

MAX_PAYLOAD_BYTES = 25 * 1024 * 1024  # GitHub sends nothing larger

log = logging.getLogger(__name__)


def is_signed(body: bytes, signature: str, secret: str) -> bool:
    """gidgethub's check would also accept SHA-1, and raises on a header that is not ASCII."""
    expected = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
    return bool(secret) and signature.isascii() and hmac.compare_digest(signature, expected)


def webhook_route(secret: str, queue: TaskQueue) -> web.RouteDef:
    async def receive(request: web.Request) -> web.Response:
        if not secret:
            raise web.HTTPUnauthorized(text="No event is accepted until PULLBENCH_WEBHOOK_SECRET is set.")
        body = await request.clone(client_max_size=MAX_PAYLOAD_BYTES).read()
        if not is_signed(body, request.headers.get("X-Hub-Signature-256", ""), secret):
            raise web.HTTPUnauthorized(text="X-Hub-Signature-256 is missing or was made with another secret.")
        event, delivery = request.headers.get("X-GitHub-Event"), request.headers.get("X-GitHub-Delivery", "")
        if not event or not re.fullmatch(r"[!-~]{1,100}", delivery):
            raise web.HTTPBadRequest(text="An event needs the headers X-GitHub-Event and X-GitHub-Delivery.")
        try:
            work = work_for(event, body)
        except ValueError as error:
            raise web.HTTPBadRequest(text=f"This is not the JSON that GitHub sends to an App: {error}") from None
        if work is None:
            return web.Response(status=202, text="Nothing to do.")
        try:
            is_new = await asyncio.to_thread(queue.submit, delivery, work)
        except SQLAlchemyError as error:
            log.error("Delivery %s could not be recorded: %s", delivery, error)
            raise web.HTTPServiceUnavailable(text="The database is unavailable. Redeliver this event.") from None
        return web.Response(status=202, text="Queued." if is_new else "Already received.")

    return web.post("/webhook", receive)
