"""A scan under the repository's settings."""

from pathlib import Path

from pipeline.config import RepositorySettings, repository_settings
from pipeline.revisions import Revision
from scanner.inventory import Inventory
from scanner.scan import scan


def take_inventory(
    revision: Revision,
    *,
    previous: Inventory | None = None,
    cache: Path | None = None,
    settings: RepositorySettings | None = None,
) -> Inventory:
    """The settings are the revision's own unless others are given."""
    settings = settings or repository_settings(revision.tree)
    return scan(revision.tree, include=settings.include, exclude=settings.exclude, previous=previous, cache=cache)
