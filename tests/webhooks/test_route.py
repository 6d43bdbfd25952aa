import hmac
import json

import msgspec
import pytest
from redis import Redis
from sqlalchemy import select

from pullbench.serve import web_application
from store import tables
from store.database import open_database
from tests.fakes.github import SECRET, Delivery
from webhooks.queue import TaskQueue, rq_queue
from webhooks.route import is_signed
from webhooks.work import Scan, Work

SHA = "a" * 40
PAYLOAD = {"installation": {"id": 1}, "repository": {"id": 2}, "ref": "refs/heads/main", "after": SHA}
PUSH = Delivery("push", json.dumps(PAYLOAD).encode(), "delivery-1")


@pytest.fixture
def queue(sqlite_url, redis):
    return TaskQueue(open_database(sqlite_url), rq_queue(redis))


@pytest.fixture
async def client(aiohttp_client, queue):
    return await aiohttp_client(web_application(SECRET, queue))


async def post(client, delivery, **changed):
    headers = delivery.headers | {name.replace("_", "-"): value for name, value in changed.items()}
    headers = {name: value for name, value in headers.items() if value is not None}
    return (await client.post("/webhook", data=delivery.body, headers=headers)).status


def recorded_and_queued(queue):
    with queue.database.connect() as connection:
        rows = connection.scalars(select(tables.tasks.c.work)).all()
    return [msgspec.json.decode(row, type=Work) for row in rows], queue.jobs.count


def test_githubs_published_example_verifies():
    signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    assert is_signed(b"Hello, World!", signature, "It's a Secret to Everybody")


async def test_a_signed_event_is_recorded_and_queued_once_however_often_it_comes(client, queue):
    assert [await post(client, PUSH) for _ in range(3)] == [202] * 3
    queue.sweep()
    assert recorded_and_queued(queue) == ([Scan(1, 2, SHA)], 1)


@pytest.mark.parametrize(
    "signature",
    [
        None,
        "",
        "sha256=",
        "sha256=é",
        "sha256=" + hmac.new(b"another secret", PUSH.body, "sha256").hexdigest(),
        "sha256=" + hmac.new(SECRET.encode(), PUSH.body + b" ", "sha256").hexdigest(),
        "sha1=" + hmac.new(SECRET.encode(), PUSH.body, "sha1").hexdigest(),
    ],
)
async def test_a_wrong_signature_queues_nothing(client, queue, signature):
    assert await post(client, PUSH, X_Hub_Signature_256=signature) == 401
    assert recorded_and_queued(queue) == ([], 0)


@pytest.mark.parametrize("signature", [None, "sha256=" + hmac.new(b"", PUSH.body, "sha256").hexdigest()])
async def test_without_a_secret_nothing_is_accepted(aiohttp_client, queue, signature):
    client = await aiohttp_client(web_application("", queue))
    assert await post(client, PUSH, X_Hub_Signature_256=signature) == 401
    assert recorded_and_queued(queue) == ([], 0)


@pytest.mark.parametrize(
    "body",
    [b"", b"[]", b"{}", b"payload=%7B%7D", b'{"ref": "\xff"}', json.dumps(PAYLOAD | {"after": "--all"}).encode()],
)
async def test_a_signed_body_that_is_no_event_is_a_bad_request(client, queue, body):
    assert await post(client, Delivery("push", body, "delivery-1")) == 400
    assert recorded_and_queued(queue) == ([], 0)


@pytest.mark.parametrize("header", ["X_GitHub_Event", "X_GitHub_Delivery"])
async def test_a_missing_header_is_a_bad_request(client, header):
    assert await post(client, PUSH, **{header: None}) == 400


async def test_an_event_that_asks_nothing_of_us_is_accepted(client, queue):
    assert await post(client, Delivery("ping", b"{}", "delivery-1")) == 202
    assert recorded_and_queued(queue) == ([], 0)


@pytest.mark.filterwarnings("ignore:Sending a large body")
@pytest.mark.parametrize(("megabytes", "status"), [(24, 202), (26, 413)])
async def test_payloads_are_taken_up_to_githubs_limit(client, megabytes, status):
    body = json.dumps(PAYLOAD | {"commits": "x" * megabytes * 2**20}).encode()
    assert await post(client, Delivery("push", body, "delivery-1")) == status


async def test_an_event_survives_an_outage_of_the_queue(aiohttp_client, queue, tmp_path):
    down = TaskQueue(queue.database, rq_queue(Redis(unix_socket_path=str(tmp_path / "none"), retry=None)))
    client = await aiohttp_client(web_application(SECRET, down))
    assert await post(client, PUSH) == 202
    health = await client.get("/healthz")
    assert (health.status, await health.json()) == (503, {"database": True, "queue": False})

    queue.sweep()
    assert recorded_and_queued(queue) == ([Scan(1, 2, SHA)], 1)


async def test_an_event_that_cannot_be_recorded_is_not_accepted(client, queue):
    tables.tasks.drop(queue.database)
    assert await post(client, PUSH) == 503
    assert queue.jobs.count == 0
