"""What every job is given, and what it gives back."""

from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Engine

from bench.access import ModelAccess
from github_app.client import App
from scanner.snapshot import DEFAULT_LIMITS, Limits
from webhooks.queue import TaskQueue


@dataclass(frozen=True)
class Context:
    app: App
    queue: TaskQueue
    access: ModelAccess
    cache: Path
    limits: Limits = DEFAULT_LIMITS

    @property
    def database(self) -> Engine:
        return self.queue.database

    def folder(self, repository_id: int) -> Path:
        """Each repository has its own clone and caches, so nothing of one can show up in another's check."""
        return self.cache / "repositories" / str(repository_id)
