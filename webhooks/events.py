"""Turns an event into the work that it calls for. Each payload type declares only the fields that we read."""

from collections.abc import Callable
from typing import Annotated

from msgspec import Meta, Struct, json

from webhooks.work import Install, ReviewPull, Scan, Work

_Sha = Annotated[str, Meta(pattern=r"^[0-9a-f]{40}\Z")]


class _Identified(Struct):
    id: int


class _Installation(Struct):
    action: str
    installation: _Identified
    repositories_added: tuple[_Identified, ...] = ()


class _Push(Struct):
    installation: _Identified
    repository: _Identified
    ref: str
    after: _Sha
    deleted: bool = False


class _Head(Struct):
    sha: _Sha


class _Pull(Struct):
    number: int
    head: _Head


class _PullRequest(Struct):
    action: str
    installation: _Identified
    repository: _Identified
    pull_request: _Pull
    changes: dict[str, object] = {}


def work_for(event: str, body: bytes) -> Work | None:
    """Raises ValueError if the body is not that event's payload."""
    reader = _READERS.get(event)
    return reader(body) if reader else None


def _installation(body: bytes) -> Work | None:
    event = json.decode(body, type=_Installation)
    return Install(event.installation.id) if event.action in ("created", "unsuspend") else None


def _installation_repositories(body: bytes) -> Work | None:
    event = json.decode(body, type=_Installation)
    added = tuple(repository.id for repository in event.repositories_added)
    # When "all repositories" is chosen the list can be empty, and then we look at them all.
    return Install(event.installation.id, added or None) if event.action == "added" else None


def _push(body: bytes) -> Work | None:
    event = json.decode(body, type=_Push)
    if event.deleted or not event.ref.startswith("refs/heads/"):
        return None
    return Scan(event.installation.id, event.repository.id, event.after)


def _pull_request(body: bytes) -> Work | None:
    event = json.decode(body, type=_PullRequest)
    retargeted = event.action == "edited" and "base" in event.changes
    if not retargeted and event.action not in ("opened", "reopened", "synchronize", "ready_for_review"):
        return None
    pull = event.pull_request
    return ReviewPull(event.installation.id, event.repository.id, pull.number, pull.head.sha)


_READERS: dict[str, Callable[[bytes], Work | None]] = {
    "installation": _installation,
    "installation_repositories": _installation_repositories,
    "push": _push,
    "pull_request": _pull_request,
}
